"""What the memory's rows say of the values of entities. It follows each change, so no training is needed."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from everlearn.classification.example import ClassificationExample
from everlearn.classification.mentions import ROLE_MARK
from everlearn.classification.words import Span, folded_words, words_under
from everlearn.core.examples import Row
from everlearn.core.priority import yield_to_requests

Words = tuple[str, ...]
Rows = Iterable[Row[ClassificationExample]]

_TAUGHT_WEIGHT = 3  # a correction counts for this many uploaded rows
_SHARED_VALUES = 0.1
_MAX_WORDS = 16  # of a value that is looked for
_CACHED_COUNTS = 4_096
_NUMBER_IN_PARTS = re.compile(r"(?<!\d)\d++(?:[:.,/]\d++)++")  # to the tagger, 12.50 is three words


class _Use(NamedTuple):
    """One row's marking or listing of some words."""

    order: tuple[int, int]  # the later wins
    entity: str | None
    value: str | None
    is_listed: bool
    is_old: bool = False  # whether it comes from an overruled row, and so is earlier than `order` says

    @property
    def is_given(self) -> bool:
        """Whether an operator taught or listed the words as an entity. The tagger may not know them."""
        return bool(self.entity and (self.is_listed or self.order[0]))

    @property
    def weight(self) -> int:
        return _TAUGHT_WEIGHT if self.order[0] else 1


class Match(NamedTuple):
    """Words of a text that are a known value."""

    words: range
    entity: str
    share: float  # of the words' uses in the memory, those as this entity


class KnownValues:
    """The words that rows mark or list, with their entities and canonical forms."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._uses: dict[Words, dict[int, list[_Use]]] = {}  # by the words, and by row
        self._canonical: dict[Words, dict[int, list[_Use]]] = {}  # the same, by the words of their values
        self._lengths: dict[str, Counter[int]] = defaultdict(Counter)  # of the given values, by first word
        self._texts: tuple[dict[int, str], dict[int, str]] = ({}, {})  # uploaded and taught, as `_spaced`
        self._spans = Counter[str]()  # of each entity
        self._cuts = Counter[str]()  # each entity's spans that cut a number, less those that hold a whole one
        self._queries: set[Hashable] = set()
        self._forget_counts()

    @property
    def has_given(self) -> bool:
        """Whether `matches` has anything to look for."""
        return bool(self._lengths)

    def update(self, removed: Rows, added: Rows) -> None:
        for row in removed:
            with self._lock:
                self._remove(row)
        for row in yield_to_requests(added):
            with self._lock:
                self._add(row)
        with self._lock:
            self._forget_counts()

    def marks(self, entity: str) -> bool:
        """Tells whether any row marks the entity."""
        return self._spans[entity] > 0

    def cuts_numbers(self, entity: str) -> bool:
        """Tells whether the rows mostly mark the entity as a part of a number, such as the 4 of 4/5."""
        return self._cuts[entity] > 0

    def has_row_for(self, example: ClassificationExample) -> bool:
        """Tells whether a row has the text and the `expecting` of an example that expects something."""
        return example.query in self._queries

    def matches(self, words: Words, expecting: Collection[str], complete: Collection[str]) -> list[Match]:
        """Finds the taught and listed values that the memory more often marks than not, longest first.

        Uploaded rows count against a value only if its entity is among `complete`.
        """
        with self._lock:
            places = [
                range(at, at + length)
                for at, word in enumerate(words)
                for length in self._lengths.get(word, ())
                if at + length <= len(words) and words[at : at + length] in self._uses
            ]
            found = [self._match(words[at.start : at.stop], at, expecting, complete) for at in places]
        return sorted(filter(None, found), key=lambda match: -len(match.words))

    def canonical(self, entity: str, words: Words) -> str | None:
        """Gives the value that the latest row gives these words. A value is also its own synonym."""
        with self._lock:
            for index in (self._uses, self._canonical):
                uses = (use for of_row in index.get(words, {}).values() for use in of_row)
                if giving := [use for use in uses if use.value and use.entity in (entity, None)]:
                    return max(
                        giving, key=lambda use: (not use.is_old, use.entity == entity, use.order)
                    ).value
        return None

    def share_values(self, one: str, other: str) -> bool:
        """Tells whether only the context can tell two entities apart, as with an origin and a destination."""
        if one.partition(ROLE_MARK)[0] == other.partition(ROLE_MARK)[0]:
            return True
        with self._lock:
            sizes = self._shared()
        return sizes[one, other] >= max(_SHARED_VALUES * min(sizes[one, one], sizes[other, other]), 2)

    def _match(
        self, words: Words, place: range, expecting: Collection[str], complete: Collection[str]
    ) -> Match | None:
        if not (tallies := self._tallies(words)):
            return None
        entity = max(tallies, key=lambda name: (name in expecting, tallies[name]))
        marked = sum(weight for weight, _ in tallies.values())
        total = max(marked, self._occurrences(words, entity in complete))
        return Match(place, entity, tallies[entity][0] / total) if 2 * marked > total else None

    def _forget_counts(self) -> None:
        self._tallies = lru_cache(_CACHED_COUNTS)(self._tally)
        self._occurrences = lru_cache(_CACHED_COUNTS)(self._count_occurrences)
        self._shared = lru_cache(1)(self._count_shared)

    def _tally(self, words: Words) -> dict[str, tuple[int, tuple[int, int]]]:
        """Gives each entity's weight and its last use, or nothing if no operator gave these words."""
        uses = [use for of_row in self._uses[words].values() for use in of_row]
        tallies: dict[str, tuple[int, tuple[int, int]]] = {}
        for use in sorted(uses, key=lambda use: use.order) if any(use.is_given for use in uses) else ():
            if use.entity:
                tallies[use.entity] = tallies.get(use.entity, (0,))[0] + use.weight, use.order
        return tallies

    def _count_occurrences(self, words: Words, with_uploads: bool) -> int:
        wanted = _spaced(words)
        uploaded, taught = self._texts
        count = _TAUGHT_WEIGHT * sum(wanted in text for text in taught.values())
        return count + (sum(wanted in text for text in uploaded.values()) if with_uploads else 0)

    def _count_shared(self) -> Counter[tuple[str | None, str | None]]:
        pairs = Counter[tuple[str | None, str | None]]()
        for by_row in self._uses.values():
            entities = {use.entity for of_row in by_row.values() for use in of_row}
            pairs.update([*zip(entities, entities, strict=True), *permutations(entities, 2)])
        return pairs

    def _add(self, row: Row[ClassificationExample]) -> None:
        self._spans.update(one.entity for one in row.example.entities or ())
        self._cuts.update(_cuts_in(row.example))
        if row.example.expecting:
            self._queries.add(row.example.query)
        if row.example.entities is not None:
            self._texts[bool(row.taught_at)][row.id] = _spaced(folded_words(row.example.text))
        for words, use in _uses_of(row):
            if use.is_given:
                self._lengths[words[0]][len(words)] += 1
            self._uses.setdefault(words, {}).setdefault(row.id, []).append(use)
            if use.value:
                self._canonical.setdefault(folded_words(use.value), {}).setdefault(row.id, []).append(use)

    def _remove(self, row: Row[ClassificationExample]) -> None:
        self._spans.subtract(one.entity for one in row.example.entities or ())
        self._cuts.subtract(_cuts_in(row.example))
        self._queries.discard(row.example.query)
        self._texts[bool(row.taught_at)].pop(row.id, None)
        for words, use in _uses_of(row):
            _drop(self._uses, words, row.id)
            if use.is_given:
                self._lengths[words[0]] -= Counter([len(words)])
                if not self._lengths[words[0]]:
                    del self._lengths[words[0]]
            if use.value:
                _drop(self._canonical, folded_words(use.value), row.id)


def numbers_in(text: str) -> list[Span]:
    """Gives the places of the numbers that are several words."""
    return [number.span() for number in _NUMBER_IN_PARTS.finditer(text)]


def over_whole(numbers: Sequence[Span], start: int, end: int) -> Span:
    """Widens a span to the ends of the numbers that it cuts."""
    under = words_under(numbers, start, end)
    return (min(start, numbers[under[0]][0]), max(end, numbers[under[-1]][1])) if under else (start, end)


def _cuts_in(example: ClassificationExample) -> Counter[str]:
    cuts = Counter[str]()
    numbers = numbers_in(example.text) if example.entities else []
    for start, end, entity, _ in example.entities or ():
        if words_under(numbers, start, end):
            cuts[entity] += -1 if over_whole(numbers, start, end) == (start, end) else 1
    return cuts


def _uses_of(row: Row[ClassificationExample]) -> Iterator[tuple[Words, _Use]]:
    example, order = row.example, (row.taught_at or 0, row.id)
    marked = (
        (example.text[one.start : one.end], _Use(order, one.entity, one.value, False))
        for one in example.entities or ()
    )
    listed = (
        (one.text, _Use(order, one.entity, one.value, True, example.has_old_synonyms))
        for one in example.synonyms
    )
    for text, use in (*marked, *listed):
        if 0 < len(words := folded_words(text)) <= _MAX_WORDS:
            yield words, use


def _drop(index: dict[Words, dict[int, list[_Use]]], words: Words, row_id: int) -> None:
    if index.get(words, {}).pop(row_id, None) and not index[words]:
        del index[words]


def _spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "
