"""Shares a generator's batches among threads. Its matrices are too small for threads to share each one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from everlearn.nn.device import THREADS, use_threads

T = TypeVar("T")
R = TypeVar("R")


def _set_up_thread() -> None:
    use_threads(1)
    torch.set_flush_denormal(True)


_POOL = ThreadPoolExecutor(THREADS, "training", _set_up_thread)


def in_parallel(work: Callable[[T], R], items: Sequence[T], at_once: int) -> Iterator[R]:
    """Yields the results in order. No work is under way while it yields, so the caller may stop."""
    if at_once == 1:
        yield from map(work, items)
        return
    for start in range(0, len(items), at_once):
        results = list(_POOL.map(work, items[start : start + at_once]))
        yield from results
