"""Nearest keys, with FAISS: exact while the memory is small, and approximate once that is faster.

The index on the CPU is the master. Where FAISS has a GPU, searches go to a copy there. Not for two threads
at once.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from everlearn.core.episodes import Array
from everlearn.core.errors import InvalidInput
from everlearn.core.priority import is_in_the_background
from memory_store.gpu_index import GPU_LOCK, MAX_NEIGHBOURS, GpuCopy, ToGpu

APPROXIMATE_FROM = 5_000
_SMALL_BATCH, _KEYS_AT_ONCE = 64, 8_192
_MAX_LISTS, _TRAINING_KEYS_A_LIST = 800, 40  # more lists slow a start by more than they speed a search
_RECALL_K, _RECALL_SAMPLE = 32, 256
_RECALL_TARGET = 0.98  # on stored keys, which leaves room for 0.95 on new queries


class Hits(NamedTuple):
    ids: list[int]
    distances: list[float]  # Euclidean, rising


class KeyIndex:
    """Finds the ids of the keys that are nearest to a query."""

    def __init__(
        self,
        ids: Sequence[int],
        keys: Array,
        to_gpu: ToGpu | None = None,
        approximate_from: float = APPROXIMATE_FROM,
    ) -> None:
        self._to_gpu = to_gpu
        self._on_gpu: GpuCopy | None = None
        self._ids = np.array(ids, dtype=np.int64)  # in a flat index's order, since it keeps no ids itself
        with _threads(alone=is_in_the_background()):
            self._index: Any = _inverted_index(self._ids, keys) if len(ids) >= approximate_from else None
        self.is_exact = self._index is None
        if self._index is None:
            self._index = faiss.IndexFlatL2(keys.shape[1])
            self._index.add(_floats(keys))

    def copy(self) -> Self:
        """Makes one that can be changed apart from this. Another thread may search meanwhile."""
        twin = copy.copy(self)
        twin._index, twin._on_gpu = faiss.clone_index(self._index), None
        return twin

    def add(self, ids: Sequence[int], keys: Array) -> None:
        self.remove(ids)  # FAISS would take an id twice
        added = np.array(ids, dtype=np.int64)
        keys = _floats(keys)
        if self.is_exact:
            self._index.add(keys)
        else:
            self._index.add_with_ids(keys, added)
        self._ids = np.concatenate([self._ids, added])
        if self._on_gpu:
            self._on_gpu.add(added, keys)

    def remove(self, ids: Sequence[int]) -> None:
        gone = np.isin(self._ids, ids)
        if gone.any():
            self._index.remove_ids(np.flatnonzero(gone) if self.is_exact else self._ids[gone])
            if self._on_gpu:
                self._on_gpu.remove(self._ids[gone])
            self._ids = self._ids[~gone]

    def search(self, keys: Array, k: int, among: Sequence[int] | None = None) -> list[Hits]:
        """Finds each key's `k` nearest, or fewer where the index, or the ids in `among`, are fewer."""
        if k > MAX_NEIGHBOURS:
            raise InvalidInput(f"at most {MAX_NEIGHBOURS:,} neighbours can be searched for, not {k:,}")
        if not len(self._ids):
            return [Hits([], []) for _ in keys]
        queries = _floats(keys)
        with _threads(alone=len(queries) <= _SMALL_BATCH):
            if among is None:
                squares, found = self._search_all(queries, min(k, len(self._ids)))
            else:
                squares, found = self._with_ids(*self._search_among(queries, k, among))
        hits = []
        for query, row_squares, row in zip(queries, squares, found, strict=True):
            if row[0] < 0 and among is None:  # every list that was probed has been emptied
                everywhere = faiss.SearchParametersIVF()
                everywhere.nprobe = self._index.nlist
                [row_squares], [row] = self._index.search(query[None], len(row), params=everywhere)
            real = row >= 0  # FAISS pads with -1
            hits.append(Hits(row[real].tolist(), np.sqrt(row_squares[real].clip(0)).tolist()))
        return hits

    def _search_all(self, queries: Any, k: int) -> tuple[Any, Any]:
        if not self._to_gpu:
            return self._with_ids(*self._index.search(queries, k))
        with GPU_LOCK:
            if not (self._on_gpu and self._on_gpu.can_search(k)):
                self._on_gpu = None  # frees its memory first
                ids = self._ids if self.is_exact else None
                self._on_gpu = GpuCopy(self._to_gpu(self._index), queries.shape[1], ids)
            return self._on_gpu.search(queries, k)

    def _with_ids(self, squares: Any, found: Any) -> tuple[Any, Any]:
        return squares, np.where(found < 0, -1, self._ids[found]) if self.is_exact else found

    def _search_among(self, queries: Any, k: int, among: Sequence[int]) -> Any:
        """Searches on the CPU, since a GPU takes no selector, and in every list, since few may have any."""
        is_wanted = np.isin(self._ids, among)
        selector = faiss.IDSelectorBatch(np.flatnonzero(is_wanted) if self.is_exact else self._ids[is_wanted])
        options: Any = faiss.SearchParameters() if self.is_exact else faiss.SearchParametersIVF()
        options.sel = selector
        if not self.is_exact:
            options.nprobe = self._index.nlist
        return self._index.search(queries, k, params=options)


@contextmanager
def _threads(alone: bool) -> Iterator[None]:
    """Keeps FAISS to one thread if `alone`. In a small batch or a swap, more would fight for the cores."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1 if alone else threads)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def _floats(keys: Array) -> Any:
    return np.ascontiguousarray(keys, dtype=np.float32)


def _inverted_index(ids: Any, keys: Array) -> Any:
    """Builds an index that probes as few lists as reach the recall. None if exact search is as good.

    It converts a part of the keys at a time, so that a large memory is never in RAM twice.
    """
    lists, draws = min(round(2 * math.sqrt(len(keys))), _MAX_LISTS), np.random.default_rng(0)
    index: Any = faiss.index_factory(keys.shape[1], f"IVF{lists},SQfp16")
    index.by_residual, index.cp.min_points_per_centroid = False, 1
    index.train(_floats(keys[draws.permutation(len(keys))[: _TRAINING_KEYS_A_LIST * lists]]))
    sample = _floats(keys[draws.choice(len(keys), min(_RECALL_SAMPLE, len(keys)), replace=False)])
    centroids = index.quantizer.reconstruct_n(0, lists)
    nearest, list_of = np.empty((len(sample), 0), np.float32), np.empty(len(keys), np.int64)
    for at in range(0, len(keys), _KEYS_AT_ONCE):
        part = _floats(keys[at : at + _KEYS_AT_ONCE])
        list_of[at : at + len(part)] = _squares_less_own(part, centroids).argmin(1)
        both = np.hstack([nearest, _squares_less_own(sample, part)])
        nearest = np.partition(both, min(_RECALL_K, both.shape[1] - 1))[:, : _RECALL_K + 1]
    # List by list, since lists that all grow at once leave the heap full of holes.
    for places in np.array_split(list_of.argsort(kind="stable"), math.ceil(len(keys) / _KEYS_AT_ONCE)):
        own_ids = ids[places]  # FAISS keeps only a pointer to them while it works
        add_preassigned(index, _floats(keys[places]), list_of[places], own_ids)  # type: ignore[no-untyped-call]

    # By distance, since equal keys tie. The slack is for half precision, and the +1 for the key itself.
    radius = (nearest.max(1) + np.square(sample).sum(1))[:, None] * 1.001 + 1e-5
    while index.nprobe <= min(lists / 2, MAX_NEIGHBOURS):
        if (index.search(sample, _RECALL_K + 1)[0][:, 1:] <= radius).mean() >= _RECALL_TARGET:
            return index
        index.nprobe = math.ceil(index.nprobe * 1.3)
    return None


def _squares_less_own(queries: Any, keys: Any) -> Any:
    """Gives the squared distances, less each query's own squared length, which changes no ranking."""
    squares = queries @ (-2 * keys).T
    squares += np.einsum("ij,ij->i", keys, keys)
    return squares
