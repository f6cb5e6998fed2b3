"""What classification and QA share in serving: a network, and a copy of the memory that follows SQL."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from everlearn.core.episodes import Array, Episode, ExampleT, Retrieval, Vectors
from everlearn.core.examples import Row
from everlearn.core.wire.inference import Neighbour
from everlearn.nn.adaptation import Mode
from memory_store.episodic import EpisodicMemory
from memory_store.index import gpu_copier
from memory_store.memory import Update
from memory_store.vectors import VectorCache
from service.runtime.base import InferenceRequest, Runtime
from service.runtime.context import RuntimeContext


class AdaptedRequest(InferenceRequest):
    explain: bool = False
    adaptation: Mode = "head"

    @property
    def is_slow(self) -> bool:
        return self.adaptation == "full"


@dataclass(frozen=True, slots=True)
class Query(Generic[ExampleT]):
    example: ExampleT  # with no label or answers
    top_k: int
    explain: bool
    adaptation: Mode


def neighbours_to_show(query: Query[ExampleT], found: Retrieval[ExampleT]) -> list[Neighbour] | None:
    if not query.explain:
        return None
    return [
        Neighbour(id=row.id, distance=distance, example=row.example.to_json())
        for (row, _), distance in zip(found.neighbours, found.distances, strict=True)
    ]


class Network(Protocol):
    """A loaded version that can turn rows into the memory's keys and episodes."""

    def episodes(self, rows: Sequence[Row[Any]], vectors: Vectors) -> tuple[Array, list[Episode[Any]]]: ...


NetworkT = TypeVar("NetworkT", bound=Network)


class EpisodicRuntime(Generic[NetworkT, ExampleT]):
    """A runtime with an episodic memory. A change is encoded outside the lock, so queries hardly wait."""

    def __init__(self, context: RuntimeContext) -> None:
        self.memory_revision = -1
        self._context = context
        self._vectors = VectorCache(context.store.database)
        self._to_gpu = gpu_copier(str(context.device))
        self._memory = EpisodicMemory[ExampleT]()
        self._base: NetworkT | None = None
        self._network: NetworkT | None = None  # as it suits the memory at `memory_revision`
        self._lock = threading.Lock()

    def _network_for(self, rows: Sequence[Row[ExampleT]]) -> NetworkT:
        """Gives the network that encodes these rows, which are all of the memory."""
        raise NotImplementedError

    def _fit_to_memory(self, network: NetworkT, memory: EpisodicMemory[ExampleT]) -> NetworkT:
        return network

    def warm_up(self, old: Runtime) -> None:
        """Does nothing, since nothing is cached."""

    def cached_reply(self, query: Query[ExampleT]) -> None:
        return None

    def catch_up(self, memory_revision: int) -> None:
        if memory_revision <= self.memory_revision:
            return
        # Version 0's network may depend on the rows, and its memory holds only what was taught.
        is_loaded = self._context.version and self._network
        update = self._context.memory_since(self.memory_revision if is_loaded else None)
        if update.changed is None:
            self._load(update)
            return
        assert self._base
        added = self._base.episodes(update.rows, self._vectors) if update.rows else None
        with self._lock:
            self._memory.remove(update.changed)
            if added:
                self._memory.add(*added)
            self._network = self._fit_to_memory(self._base, self._memory)
            self.memory_revision = update.revision

    def _load(self, update: Update) -> None:
        rows: list[Any] = update.rows
        memory = EpisodicMemory[ExampleT](self._to_gpu)
        base = self._network_for(rows) if rows or self._context.version else None
        if base and rows:
            memory.add(*base.episodes(rows, self._vectors))
        network = base and self._fit_to_memory(base, memory)
        with self._lock:
            self._base, self._network = base, network
            self._memory, self.memory_revision = memory, update.revision

    def _retrieve(
        self, queries: Sequence[Query[ExampleT]], keys: Array, k: int
    ) -> tuple[NetworkT | None, list[Retrieval[ExampleT]], int]:
        """Gives the network, the neighbours and the revision, all from one moment."""
        with self._lock:
            retrieved = self._memory.recall([query.example for query in queries], keys, k)
            return self._network, retrieved, self.memory_revision
