"""Nearest keys, with FAISS: exact while the memory is small, and approximate once that is faster.

The index on the CPU is the master. Where FAISS has a GPU, searches go to a copy there, which is made
again after a write, since GPU indexes can't remove keys. Not for two threads at once.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import faiss
import numpy as np

from everlearn.core.episodes import Array
from everlearn.core.errors import InvalidInput
from everlearn.core.priority import is_in_the_background

MAX_NEIGHBOURS = 2_048  # the GPU's limit on k and on the lists probed, kept everywhere
APPROXIMATE_FROM = 5_000
_SMALL_BATCH = 64
_RECALL_K, _RECALL_SAMPLE = 32, 256
_RECALL_TARGET = 0.98  # on stored keys, which leaves room for 0.95 on new queries

ToGpu = Callable[[Any], Any]


class Hits(NamedTuple):
    ids: list[int]
    distances: list[float]  # Euclidean, rising


def gpu_copier(device: str) -> ToGpu | None:
    """Makes a function that copies an index to `device`, if that is a GPU and FAISS can use it."""
    kind, _, number = device.partition(":")
    if kind != "cuda" or not hasattr(faiss, "StandardGpuResources") or not faiss.get_num_gpus():
        return None
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(256 * 1024 * 1024)  # by default each index would take a large part of the GPU
    return lambda index: faiss.index_cpu_to_gpu(resources, int(number or 0), index)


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
        self._on_gpu: Any = None
        self._ids = np.array(ids, dtype=np.int64)  # in a flat index's order, since it keeps no ids itself
        keys = np.ascontiguousarray(keys, dtype=np.float32)
        with _threads(alone=is_in_the_background()):
            self._index: Any = _inverted_index(self._ids, keys) if len(ids) >= approximate_from else None
        self.is_exact = self._index is None
        if self._index is None:
            self._index = faiss.IndexFlatL2(keys.shape[1])
            self._index.add(keys)

    def add(self, ids: Sequence[int], keys: Array) -> None:
        self.remove(ids)  # FAISS would take an id twice
        added = np.array(ids, dtype=np.int64)
        keys = np.ascontiguousarray(keys, dtype=np.float32)
        if self.is_exact:
            self._index.add(keys)
        else:
            self._index.add_with_ids(keys, added)
        self._ids = np.concatenate([self._ids, added])
        self._on_gpu = None

    def remove(self, ids: Sequence[int]) -> None:
        gone = np.isin(self._ids, ids)
        if gone.any():
            self._index.remove_ids(np.flatnonzero(gone) if self.is_exact else self._ids[gone])
            self._ids = self._ids[~gone]
            self._on_gpu = None

    def search(self, keys: Array, k: int, among: Sequence[int] | None = None) -> list[Hits]:
        """Finds each key's `k` nearest, or fewer where the index, or the ids in `among`, are fewer."""
        if k > MAX_NEIGHBOURS:
            raise InvalidInput(f"at most {MAX_NEIGHBOURS:,} neighbours can be searched for, not {k:,}")
        if not len(self._ids):
            return [Hits([], []) for _ in keys]
        if self._to_gpu and self._on_gpu is None:
            self._on_gpu = self._to_gpu(self._index)
        queries = np.ascontiguousarray(keys, dtype=np.float32)
        with _threads(alone=len(queries) <= _SMALL_BATCH):
            if among is None:
                squares, found = (self._on_gpu or self._index).search(queries, min(k, len(self._ids)))
            else:
                squares, found = self._search_among(queries, k, among)
        hits = []
        for query, row_squares, row in zip(queries, squares, found, strict=True):
            if row[0] < 0 and among is None:  # every list that was probed has been emptied
                everywhere = faiss.SearchParametersIVF()
                everywhere.nprobe = self._index.nlist
                [row_squares], [row] = self._index.search(query[None], len(row), params=everywhere)
            real = row >= 0  # FAISS pads with -1
            ids = self._ids[row[real]] if self.is_exact else row[real]
            hits.append(Hits(ids.tolist(), np.sqrt(row_squares[real].clip(0)).tolist()))
        return hits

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


def _inverted_index(ids: Any, keys: Any) -> Any:
    """Builds an index that probes as few lists as reach the recall. None if exact search is as good."""
    lists = round(2 * math.sqrt(len(keys)))
    index: Any = faiss.index_factory(keys.shape[1], f"IVF{lists},SQfp16")
    index.by_residual = False
    index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 40, 1
    index.train(keys)
    index.add_with_ids(keys, ids)

    sample = keys[np.random.default_rng(0).choice(len(keys), min(_RECALL_SAMPLE, len(keys)), replace=False)]
    # By distance, since equal keys tie. The slack is for half precision, and the +1 for the key itself.
    radius = _squares_to_kth(sample, keys, _RECALL_K + 1) * 1.001 + 1e-5
    while index.nprobe <= min(lists / 2, MAX_NEIGHBOURS):
        if (index.search(sample, _RECALL_K + 1)[0][:, 1:] <= radius).mean() >= _RECALL_TARGET:
            return index
        index.nprobe = math.ceil(index.nprobe * 1.3)
    return None


def _squares_to_kth(queries: Any, keys: Any, k: int) -> Any:
    """Gives the squared distance to each query's kth key. FAISS would read all keys again for each."""
    lengths = np.einsum("ij,ij->i", keys, keys)
    parts = (queries[at : at + _SMALL_BATCH] for at in range(0, len(queries), _SMALL_BATCH))
    nearest = np.concatenate([np.partition(lengths - 2 * part @ keys.T, k - 1)[:, k - 1] for part in parts])
    return (nearest + np.square(queries).sum(1))[:, None]
