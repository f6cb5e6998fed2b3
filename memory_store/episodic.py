"""MbPA++'s episodic memory, in RAM: stored rows, found by their keys. Not for two threads at once."""

from collections.abc import Hashable, Sequence
from typing import Generic

from everlearn.core.episodes import Array, Episode, ExampleT, Retrieval
from everlearn.core.priority import yield_to_requests
from memory_store.index import APPROXIMATE_FROM, KeyIndex, ToGpu


class EpisodicMemory(Generic[ExampleT]):
    """Finds the stored rows that are nearest to a query, and any taught row that answers it exactly."""

    def __init__(self, to_gpu: ToGpu | None = None, exact: bool = False) -> None:
        self._to_gpu = to_gpu
        self._approximate_from = float("inf") if exact else APPROXIMATE_FROM
        self._index: KeyIndex | None = None
        self._episodes: dict[int, Episode[ExampleT]] = {}
        self._taught: dict[Hashable, dict[int, Episode[ExampleT]]] = {}

    def episodes(self) -> list[Episode[ExampleT]]:
        return list(self._episodes.values())

    def add(self, keys: Array, episodes: Sequence[Episode[ExampleT]]) -> None:
        ids = [episode.row.id for episode in episodes]
        if self._index is None:
            self._index = KeyIndex(ids, keys, self._to_gpu, self._approximate_from)
        else:
            self._index.add(ids, keys)
        for episode in yield_to_requests(episodes):
            self._episodes[episode.row.id] = episode
            if episode.row.taught_at:
                self._taught.setdefault(episode.row.example.query, {})[episode.row.id] = episode

    def remove(self, ids: Sequence[int]) -> None:
        if self._index:
            self._index.remove(ids)
        for example_id in ids:
            if (episode := self._episodes.pop(example_id, None)) and episode.row.taught_at:
                query = episode.row.example.query
                del self._taught[query][example_id]
                if not self._taught[query]:
                    del self._taught[query]

    def recall(self, queries: Sequence[ExampleT], keys: Array, k: int) -> list[Retrieval[ExampleT]]:
        """Finds each query's `k` nearest rows. The answers in `queries` are ignored."""
        if self._index is None:
            return [Retrieval([], [], None) for _ in queries]
        recalled = []
        for example, hits in zip(queries, self._index.search(keys, k), strict=True):
            taught = (episode.row for episode in self._taught.get(example.query, {}).values())
            latest = max(taught, key=lambda row: row.taught_at or 0, default=None)
            neighbours = [self._episodes[example_id] for example_id in hits.ids]
            recalled.append(Retrieval(neighbours, hits.distances, latest.example if latest else None))
        return recalled
