"""Finds listed values in an example, as LUIS and Watson do, whose examples therefore leave them unmarked."""

from collections.abc import Iterable, Iterator, Mapping

from everlearn.classification.words import folded_words, word_spans
from everlearn.core.text import is_edge
from everlearn.ingest.spans import Span

_MAX_WORDS = 12


class ValueMatcher:
    """Matches whole words in any case. The longest value wins, and of lists that share it, the first."""

    def __init__(self, lists: Mapping[str, Iterable[str]]) -> None:
        self._entities: dict[tuple[str, ...], str] = {}
        for entity, spellings in lists.items():
            for spelling in spellings:
                self._entities.setdefault(folded_words(spelling), entity)
        self._first_words = {words[0] for words in self._entities if words}

    def spans_in(self, text: str) -> Iterator[Span]:
        places, words = word_spans(text), folded_words(text)
        taken = 0
        for first, (start, _) in enumerate(places):
            if first < taken or words[first] not in self._first_words or not is_edge(text, start):
                continue
            for last in reversed(range(first, min(first + _MAX_WORDS, len(words)))):
                entity, end = self._entities.get(words[first : last + 1]), places[last][1]
                if entity and is_edge(text, end):
                    yield {"entity": entity, "start": start, "end": end}
                    taken = last + 1
                    break
