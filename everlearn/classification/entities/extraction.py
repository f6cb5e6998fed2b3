"""The served path of entities: the tagger's spans, corrected by what the memory knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from everlearn.classification.entities.features import MAX_CHARS, Passage
from everlearn.classification.entities.tagger import EntityClass, Tagger
from everlearn.classification.entities.values import KnownValues, Match, numbers_in, over_whole
from everlearn.classification.example import ClassificationExample
from everlearn.classification.mentions import respelled
from everlearn.classification.words import folded_words, word_spans
from everlearn.core.examples import Row
from everlearn.core.text import is_edge

_TRUST_IN_MEMORY = 0.9
_SURE = 0.8


class Found(NamedTuple):
    """An entity in a text."""

    start: int
    end: int
    entity: str
    score: float
    value: str = ""

    def overlaps(self, other: "Found") -> bool:
        return self.start < other.end and other.start < self.end


class _Span(NamedTuple):
    """One of the tagger's spans, in characters."""

    start: int
    end: int
    entities: EntityClass
    score: float


@dataclass(frozen=True)
class Extractor:
    """Finds entities with a version's tagger, if it has one, and with the values in its memory."""

    tagger: Tagger | None
    values: KnownValues

    def extract(
        self,
        requests: Sequence[ClassificationExample],
        passages: Sequence[Sequence[Passage]],
        stored: Sequence[Row[ClassificationExample] | None],
    ) -> list[list[Found]]:
        """Gives each request's entities in order, from its passages and the stored row for its text."""
        results = []
        for request, tagged, row in zip(requests, self._tagged(requests, passages), stored, strict=True):
            found = self._with_known_values(request, tagged)
            found = self._with_stored(request, found, row) if row else found
            results.append(sorted(one._replace(value=self._value(request.text, one)) for one in found))
        return results

    @property
    def _complete(self) -> frozenset[str]:
        return self.tagger.complete if self.tagger else frozenset()

    def _tagged(
        self, requests: Sequence[ClassificationExample], passages: Sequence[Sequence[Passage]]
    ) -> list[list[Found]]:
        if not (tagger := self.tagger):
            return [[] for _ in requests]
        flat = [passage for own in passages for passage in own]
        expecting = [request.expecting for request, own in zip(requests, passages, strict=True) for _ in own]
        tagged = zip(flat, tagger.tag(flat, expecting), strict=True)
        places = (
            [
                _Span(passage.words[words[0]][0], passage.words[words[-1]][1], tagger.classes[column], score)
                for passage, spans in islice(tagged, len(own))
                for words, column, score in spans
            ]
            for own in passages
        )
        return [
            [
                Found(start, end, entity, score)
                for start, end, entities, score in self._with_whole_numbers(request.text, own)
                for entity in entities
                if self.values.marks(entity) or entity in tagger.dropped  # or its rows are retired or deleted
            ]
            for request, own in zip(requests, places, strict=True)
        ]

    def _with_whole_numbers(self, text: str, spans: list[_Span]) -> list[_Span]:
        """Widens the spans that cut a number. A tagger that has seen only "£12" finds it in "£12.50" too."""
        numbers = numbers_in(text[:MAX_CHARS])
        kept: list[_Span] = []
        for one in spans:
            if not any(map(self.values.cuts_numbers, one.entities)):
                one = _Span(*over_whole(numbers, one.start, one.end), one.entities, one.score)
            while kept and one.start < kept[-1].end:
                last = kept.pop()
                joined = _Span(last.start, one.end, one.entities, min(last.score, one.score))
                one = joined if last.entities == one.entities else max(last, one, key=lambda span: span.score)
            kept.append(one)
        return kept

    def _with_known_values(self, request: ClassificationExample, tagged: list[Found]) -> list[Found]:
        """Adds the values that an operator taught or listed, which the tagger may never have seen."""
        text = request.text[:MAX_CHARS]
        if not self.values.has_given:
            return tagged
        words = word_spans(text)
        known: list[Found] = []
        for match in self.values.matches(folded_words(text), request.expecting, self._complete):
            start, end = words[match.words[0]][0], words[match.words[-1]][1]
            one = Found(start, end, match.entity, _TRUST_IN_MEMORY * match.share)
            rivals = list(filter(one.overlaps, tagged))
            is_free = is_edge(text, start) and is_edge(text, end) and not any(map(one.overlaps, known))
            if is_free and all(self._overrules(one, match, rival) for rival in rivals):
                tagged = [other for other in tagged if other not in rivals]
                known.append(one)
        return [*tagged, *known]

    def _overrules(self, known: Found, match: Match, rival: Found) -> bool:
        """A sure tagger keeps a longer span, and a choice that takes the context, such as from or to."""
        if known[:3] == rival[:3] or match.share <= 0.5:
            return False
        is_longer = rival.start <= known.start and known.end <= rival.end and rival[:2] != known[:2]
        takes_context = rival.entity != known.entity and self.values.share_values(known.entity, rival.entity)
        return rival.score < _SURE or not (is_longer or takes_context)

    def _with_stored(
        self, request: ClassificationExample, found: list[Found], row: Row[ClassificationExample]
    ) -> list[Found]:
        """Gives a stored text its own entities. An uploaded one may have others, of later tasks."""
        example = row.example
        if example.entities is None or example.expecting != request.expecting:
            return found
        if (mentions := respelled(example.entities, example.text, request.text)) is None:
            return found
        trust = 1.0 if row.taught_at else _TRUST_IN_MEMORY
        scores = {one[:3]: one.score for one in found}
        own = [
            Found(*one[:3], trust + (1 - trust) * scores.get(one[:3], 0), one.value or "") for one in mentions
        ]
        others = (one for one in found if not row.taught_at and one.entity not in self._complete)
        return [*own, *(one for one in others if not any(map(one.overlaps, own)))]

    def _value(self, text: str, found: Found) -> str:
        words = text[found.start : found.end]
        return found.value or self.values.canonical(found.entity, folded_words(words)) or words
