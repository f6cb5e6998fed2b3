"""Searches texts by their words and by their meaning together. Not for two threads at once."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from everlearn.core.episodes import Array
from everlearn.core.stemming import english_stem
from everlearn.qa.sentences import words

_K1, _B = 1.2, 0.75  # BM25's usual values
_CANDIDATES = 48  # from each of the two searches
_LONGEST_STEMMED = 30


class VectorIndex(Protocol):
    """The store's FAISS index."""

    def add(self, ids: Sequence[int], keys: Array) -> None: ...

    def remove(self, ids: Sequence[int]) -> None: ...

    def search(self, keys: Array, k: int, among: Sequence[int] | None = None) -> Sequence[Any]: ...


MakeIndex = Callable[[Sequence[int], Array], VectorIndex]
Terms = Counter[int]


class Match(NamedTuple):
    id: int
    meaning: float  # the cosine of the two vectors
    words: float  # BM25, as a share of what a text with each of the question's words once would get


def terms_of(text: str) -> Terms:
    """Counts a text's stems, as hashes, so that the index keeps no word of a deleted row."""
    return Counter(_term(word[:_LONGEST_STEMMED]) for word in words(text))


@lru_cache(maxsize=20_000)
def _term(word: str) -> int:
    return hash(english_stem(word))


class HybridIndex:
    """BM25 beside an index of vectors. Neither score depends on how many texts there are."""

    def __init__(self, make_index: MakeIndex) -> None:
        self._make_index = make_index
        self._nearest: VectorIndex | None = None
        self._vectors: dict[int, Array] = {}
        self._slots: dict[int, int] = {}  # each text's place in the next three
        self._ids = array("q")
        self._lengths = array("f")  # 0 once the text is removed
        self._postings: dict[int, array[int]] = {}  # a slot and a count for each text that has the term

    def __len__(self) -> int:
        return len(self._slots)

    def add(self, ids: Sequence[int], vectors: Array, terms: Sequence[Terms]) -> None:
        if not ids:
            return
        if self._nearest is None:
            self._nearest = self._make_index(ids, vectors)
        else:
            self._nearest.add(ids, vectors)
        self._vectors.update(zip(ids, vectors, strict=True))
        for text_id, counts in zip(ids, terms, strict=True):
            self._slots[text_id] = slot = len(self._ids)
            self._ids.append(text_id)
            self._lengths.append(max(counts.total(), 1))
            for term, count in counts.items():
                self._postings.setdefault(term, array("i")).extend((slot, count))

    def remove(self, ids: Sequence[int]) -> None:
        if held := [one for one in ids if one in self._slots]:
            assert self._nearest
            self._nearest.remove(held)
        for text_id in held:
            self._lengths[self._slots.pop(text_id)] = 0
            del self._vectors[text_id]

    def search(
        self, vector: Array, terms: Terms, among: Collection[int] | None = None, also: Collection[int] = ()
    ) -> list[Match]:
        """Scores, both ways, the texts that either way finds best, and those in `also`."""
        allowed = None if among is None else [one for one in among if one in self._slots]
        if self._nearest is None or not self._slots or allowed == []:
            return []
        by_words = self._by_words(terms, allowed)
        [nearest] = self._nearest.search(vector[None], _CANDIDATES, allowed)
        ids = sorted({*nearest.ids, *self._best(by_words, _CANDIDATES), *also})
        cosines = np.stack([self._vectors[one] for one in ids]).astype(np.float32) @ vector
        shares = by_words[[self._slots[one] for one in ids]]
        return list(map(Match, ids, cosines.tolist(), shares.tolist()))

    def with_words(self, terms: Terms, count: int, among: Collection[int] | None = None) -> list[int]:
        """Finds the texts that share most with these terms."""
        allowed = None if among is None else list(among)
        return self._best(self._by_words(terms, allowed), count) if self._slots else []

    def _best(self, scores: Array, count: int) -> list[int]:
        slots = np.flatnonzero(scores)
        return [self._ids[slot] for slot in slots[np.argsort(-scores[slots], kind="stable")[:count]]]

    def _by_words(self, terms: Terms, allowed: Sequence[int] | None) -> Array:
        lengths = np.array(self._lengths)
        damping = _K1 * (1 - _B + _B * lengths * len(self) / lengths.sum())
        scores, most = np.zeros(len(lengths), np.float32), 0.0
        for term in terms:
            slots, counts = np.array(self._postings.get(term, ()), np.int32).reshape(-1, 2).T
            held = np.count_nonzero(lengths[slots])
            most += (rarity := math.log(1 + (len(self) - held + 0.5) / (held + 0.5)))
            scores[slots] += rarity * counts * (_K1 + 1) / (counts + damping[slots])
        is_wanted = lengths > 0
        if allowed is not None:
            is_wanted = np.isin(np.array(self._ids), allowed) & is_wanted
        return scores * is_wanted / (most or 1)
