"""A FAISS index's copy on a GPU, which follows writes without being copied again for each."""

import threading
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

MAX_NEIGHBOURS = 2_048  # the GPU's limit on k and on the lists probed, kept everywhere
_MAX_CHANGES = 512

GPU_LOCK = threading.Lock()  # indexes share their GPU resources, which are not for two threads at once

ToGpu = Callable[[Any], Any]


def gpu_copier(device: str) -> ToGpu | None:
    """Makes a function that copies an index to `device`, if that is a GPU and FAISS can use it."""
    kind, _, number = device.partition(":")
    if kind != "cuda" or not hasattr(faiss, "StandardGpuResources") or not faiss.get_num_gpus():
        return None
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(256 * 1024 * 1024)  # by default each index would take a large part of the GPU
    return lambda index: faiss.index_cpu_to_gpu(resources, int(number or 0), index)


class GpuCopy:
    """GPU indexes can't remove keys. So removed ids are filtered out, and new keys wait on the CPU."""

    def __init__(self, copy: Any, width: int, ids: Any = None) -> None:
        """`ids` are those of a flat index's places. Any other index knows its own."""
        self._copy, self._ids = copy, ids
        self._removed = np.empty(0, np.int64)
        self._added = faiss.IndexIDMap(faiss.IndexFlatL2(width))

    def can_search(self, k: int) -> bool:
        """False once there are so many changes that a new copy is due."""
        removed = len(self._removed)
        return removed + self._added.ntotal <= _MAX_CHANGES and k + removed <= MAX_NEIGHBOURS

    def add(self, ids: Any, keys: Any) -> None:
        self._added.add_with_ids(keys, ids)

    def remove(self, ids: Any) -> None:
        self._added.remove_ids(ids)
        self._removed = np.union1d(self._removed, ids)

    def search(self, queries: Any, k: int) -> tuple[Any, Any]:
        """Gives squared distances and ids, padded with -1 as FAISS does."""
        squares, found = self._copy.search(queries, k + len(self._removed))
        ids = found if self._ids is None else np.where(found < 0, -1, self._ids[found])
        ids[np.isin(ids, self._removed)] = -1
        new_squares, new_ids = self._added.search(queries, k)
        squares, ids = np.hstack([squares, new_squares]), np.hstack([ids, new_ids])
        best = np.where(ids < 0, np.inf, squares).argsort(1, kind="stable")[:, :k]
        return np.take_along_axis(squares, best, 1), np.take_along_axis(ids, best, 1)
