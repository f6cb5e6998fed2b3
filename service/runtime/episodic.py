"""What classification and QA share in serving: a network, and a copy of the memory that follows SQL."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from everlearn.core.episodes import Array, Episode, ExampleT, Retrieval, Vectors
from everlearn.core.examples import Row
from everlearn.core.priority import background_priority, is_in_the_background
from everlearn.core.wire.inference import Neighbour
from everlearn.nn.adaptation import Mode
from everlearn.nn.device import one_thread
from memory_store.episodic import EpisodicMemory
from memory_store.gpu_index import gpu_copier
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
# Given the episodes that leave the memory and those that enter it, gives the network that suits it then.
OnChange = Callable[[Sequence[Episode[ExampleT]], Sequence[Episode[ExampleT]]], NetworkT]

_MANY_ROWS = 16


class EpisodicRuntime(Generic[NetworkT, ExampleT]):
    """A runtime with an episodic memory. A change is encoded outside the lock, so queries hardly wait."""

    caches_replies: ClassVar[bool] = False

    def __init__(self, context: RuntimeContext) -> None:
        self.memory_revision = -1
        self._context = context
        self._vectors = VectorCache(context.store.database)
        self._to_gpu = gpu_copier(str(context.device))
        self._memory = EpisodicMemory[ExampleT]()
        self._base: NetworkT | None = None
        self._on_change: OnChange[ExampleT, NetworkT] | None = None
        self._network: NetworkT | None = None  # as it suits the memory at `memory_revision`
        self._lock = threading.Lock()
        self._changing = threading.Lock()  # keeps a change out, but no query

    def _network_for(self, update: Update) -> NetworkT:
        """Gives the network that encodes the update's rows, which are all of the memory."""
        raise NotImplementedError

    def _keeps_network(self, update: Update) -> bool:
        """Tells whether `_network_for` would give the same network after this change."""
        return True

    def _episode_rows(self, update: Update, network: NetworkT) -> list[Row[Any]]:
        """Gives those of the update's rows that belong in the episodic memory."""
        return update.rows

    def _memory_of(self, rows: list[Row[Any]], network: NetworkT) -> EpisodicMemory[ExampleT]:
        memory = EpisodicMemory[ExampleT](self._to_gpu)
        if rows:
            memory.add(*network.episodes(rows, self._vectors))
        return memory

    def _on_change_for(self, network: NetworkT) -> OnChange[ExampleT, NetworkT]:
        return lambda removed, added: network

    def warm_up(self, old: Runtime) -> None:
        """Does nothing, since nothing is cached."""

    def cached_reply(self, query: Query[ExampleT]) -> None:
        return None

    def catch_up(self, memory_revision: int) -> None:
        if memory_revision <= self.memory_revision:
            return
        update = self._context.memory_since(self.memory_revision if self._base else None)
        if update.changed is None:
            self._load(update)
        elif self._keeps_network(update):
            self._apply(update, update.changed)
        else:
            self._load(self._context.memory_since(None))

    def _apply(self, update: Update, changed: list[int]) -> None:
        assert self._base and self._on_change
        with self._priority_for(update):
            rows = self._episode_rows(update, self._base)
            keys, added = self._base.episodes(rows, self._vectors) if rows else (None, [])
        with self._changing, self._lock:
            removed = self._memory.remove(changed)
            if keys is not None:
                self._memory.add(keys, added)
            self._network = self._on_change(removed, added)
            self.memory_revision = update.revision

    def _load(self, update: Update) -> None:
        memory = EpisodicMemory[ExampleT](self._to_gpu)
        with self._priority_for(update):
            base = self._network_for(update) if update.rows or self._context.version else None
            if base:
                memory = self._memory_of(self._episode_rows(update, base), base)
            on_change = self._on_change_for(base) if base else None
            network = on_change([], memory.episodes()) if on_change else None
        with self._lock:
            self._base, self._on_change, self._network = base, on_change, network
            self._memory, self.memory_revision = memory, update.revision

    @contextmanager
    def _priority_for(self, update: Update) -> Iterator[None]:
        """Lets requests come before a large change, if they can be answered without it."""
        if self._base and len(update.rows) > _MANY_ROWS and not is_in_the_background():
            with background_priority(), one_thread():
                yield
        else:
            yield

    def _retrieve(
        self, queries: Sequence[Query[ExampleT]], keys: Array, k: int
    ) -> tuple[NetworkT | None, list[Retrieval[ExampleT]], int]:
        """Gives the network, the neighbours and the revision, all from one moment."""
        with self._lock:
            retrieved = self._memory.recall([query.example for query in queries], keys, k)
            return self._network, retrieved, self.memory_revision
