"""Finds listed values in an example, as LUIS and Watson do, whose examples therefore leave them unmarked."""

import re
from collections.abc import Iterable, Iterator, Mapping

from everlearn.core.text import UNSPACED, folded
from everlearn.ingest.spans import Span

# A number with its separators, a word with its accents, or any other character.
_TOKEN = re.compile(
    rf"\d++(?:[:.,/]\d++)++|(?:(?![{UNSPACED}])[\w\u0300-\u036f\u0900-\u0963\u0980-\u0dff])++|\S"
)
_MAX_TOKENS = 12


class ValueMatcher:
    """Matches whole words in any case. The longest value wins, and of lists that share it, the first."""

    def __init__(self, lists: Mapping[str, Iterable[str]]) -> None:
        self._entities: dict[tuple[str, ...], str] = {}
        for entity, spellings in lists.items():
            for spelling in spellings:
                self._entities.setdefault(tuple(map(folded, _TOKEN.findall(spelling))), entity)

    def spans_in(self, text: str) -> Iterator[Span]:
        tokens = list(_TOKEN.finditer(text))
        words = tuple(folded(token[0]) for token in tokens)
        first = 0
        while first < len(words):
            ends = range(min(first + _MAX_TOKENS, len(words)), first, -1)
            end = next((end for end in ends if words[first:end] in self._entities), None)
            if end:
                entity = self._entities[words[first:end]]
                yield {"entity": entity, "start": tokens[first].start(), "end": tokens[end - 1].end()}
            first = end or first + 1
