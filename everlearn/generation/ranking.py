"""Ranks wordings by how far the stored rows of like acts agree with them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from everlearn.core.priority import yield_to_requests
from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from everlearn.generation.words import without_intent, words

Gram = tuple[str, ...]

_LIKENESS_POWER = 2
_USUAL_LENGTH = 0.85  # a template shorter than this share of the like rows gains nothing by it
_DISCOUNT = 0.9
_NEAREST_SHAPES = 24


class Usage:
    """Knows how a domain's rows word each shape."""

    def __init__(self, rows: Sequence[Aligned]) -> None:
        self._templates: dict[Shape, list[str]] = defaultdict(list)
        for row in yield_to_requests(rows):
            self._templates[tuple(sorted(row.shape))].append(row.template)
        self._grams_of = cache(self._count_grams)  # of stored shapes alone

    def scorer(self, shape: Shape) -> Callable[[str], float]:
        """Gives a score for templates, from 0 to 1: the share of like rows that have its runs of words."""
        likeness = {stored: _likeness(shape, stored) for stored in self._templates}
        shares: dict[Gram, float] = defaultdict(float)
        total, length = 1e-9, 0.0
        for stored in sorted(likeness, key=likeness.__getitem__, reverse=True)[:_NEAREST_SHAPES]:
            weight = likeness[stored] ** _LIKENESS_POWER
            total += weight * len(self._templates[stored])
            for gram, count in self._grams_of(stored).items():
                shares[gram] += weight * count
            length += weight * self._grams_of(stored).total() * (len(shape) + 2) / (len(stored) + 2)

        # One row's word is weak evidence, since it may be the template's own row.
        one_row = _DISCOUNT * max(likeness.values(), default=0) ** _LIKENESS_POWER

        def score(template: str) -> float:
            grams = list(_grams(template))
            seen = [shares.get(gram, 0.0) for gram in grams]
            agreement = math.fsum(max(one - one_row, (1 - _DISCOUNT) * one) for one in seen) / total
            return agreement / max(len(grams), _USUAL_LENGTH * length / total)

        return score

    def _count_grams(self, shape: Shape) -> Counter[Gram]:
        return Counter(gram for template in self._templates[shape] for gram in set(_grams(template)))


def _likeness(one: Shape, other: Shape) -> float:
    shared = sum(min(one.count(part), other.count(part)) for part in set(one).intersection(other))
    same_intents = {part.intent for part in one} == {part.intent for part in other}
    return (shared + 0.5 * same_intents) / (len(one) + len(other) - shared + 0.5)


def _grams(template: str) -> Iterator[Gram]:
    tokens = ["", *map(without_intent, words(template)), ""]
    for size in (2, 3, 4):
        yield from (tuple(tokens[at : at + size]) for at in range(len(tokens) - size + 1))
