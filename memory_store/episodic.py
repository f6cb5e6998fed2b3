"""MbPA++'s episodic memory, in RAM: stored rows, found by their keys. Not for two threads at once."""

import copy
from collections.abc import Hashable, Sequence
from typing import Generic, Self

from everlearn.core.episodes import Array, Episode, ExampleT, Retrieval
from everlearn.core.examples import Row
from everlearn.core.priority import yield_to_requests
from memory_store.gpu_index import ToGpu
from memory_store.index import APPROXIMATE_FROM, KeyIndex


class EpisodicMemory(Generic[ExampleT]):
    """Finds the stored rows that are nearest to a query, and any row that answers it exactly."""

    def __init__(self, to_gpu: ToGpu | None = None, exact: bool = False) -> None:
        self._to_gpu = to_gpu
        self._approximate_from = float("inf") if exact else APPROXIMATE_FROM
        self._index: KeyIndex | None = None
        self.added_since_indexing = 0
        self._episodes: dict[int, Episode[ExampleT]] = {}
        self._by_query: dict[Hashable, Row[ExampleT]] = {}  # the store gives one row for each

    def __len__(self) -> int:
        return len(self._episodes)

    def __contains__(self, example_id: int) -> bool:
        return example_id in self._episodes

    def episodes(self) -> list[Episode[ExampleT]]:
        return list(self._episodes.values())

    def get(self, example_id: int) -> Episode[ExampleT] | None:
        return self._episodes.get(example_id)

    def clear(self) -> None:
        self._index, self._episodes, self._by_query = None, {}, {}

    def copy(self) -> Self:
        """Makes one that shares the episodes, and can be changed apart from this."""
        twin = copy.copy(self)
        twin._index = self._index.copy() if self._index else None
        twin._episodes, twin._by_query = self._episodes.copy(), self._by_query.copy()
        return twin

    def add(self, keys: Array, episodes: Sequence[Episode[ExampleT]]) -> None:
        ids = [episode.row.id for episode in episodes]
        if self._index is None:
            self._index = KeyIndex(ids, keys, self._to_gpu, self._approximate_from)
            self.added_since_indexing = 0
        else:
            self._index.add(ids, keys)
            self.added_since_indexing += len(ids)
        for episode in yield_to_requests(episodes):
            self._episodes[episode.row.id] = episode
            self._by_query[episode.row.example.query] = episode.row

    def remove(self, ids: Sequence[int]) -> list[Episode[ExampleT]]:
        """Removes those of the rows that it holds, and returns them."""
        removed = [self._episodes.pop(example_id) for example_id in ids if example_id in self._episodes]
        if self._index and removed:
            self._index.remove(ids)
        for episode in removed:
            self._by_query.pop(episode.row.example.query, None)
        return removed

    def recall(self, queries: Sequence[ExampleT], keys: Array, k: int) -> list[Retrieval[ExampleT]]:
        """Finds each query's `k` nearest rows. The answers in `queries` are ignored."""
        if self._index is None:
            return [Retrieval([], [], None) for _ in queries]
        recalled = []
        for example, hits in zip(queries, self._index.search(keys, k), strict=True):
            neighbours = [self._episodes[example_id] for example_id in hits.ids]
            recalled.append(Retrieval(neighbours, hits.distances, self._by_query.get(example.query)))
        return recalled
