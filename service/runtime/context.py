"""Gives a runtime one version's weights and memory from the store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from everlearn.core.examples import Example, Row
from everlearn.core.settings import Settings
from everlearn.core.stored_files import StoredFiles
from everlearn.nn.device import Device
from memory_store.examples import remembered_rows
from memory_store.memory import Update, update_since
from memory_store.records import Model, Version
from memory_store.store import Store


@dataclass(frozen=True)
class RuntimeContext:
    store: Store
    settings: Settings
    device: Device
    model: Model
    version: Version | None  # None is version 0
    predecessor: Callable[[], object] = lambda: None  # a weak reference to the runtime that this replaces

    @property
    def number(self) -> int:
        return self.version.number if self.version else 0

    def files(self) -> StoredFiles | None:
        return self.store.artifacts.on_demand(self.model.id, self.version.files) if self.version else None

    def memory_since(self, revision: int | None) -> Update:
        with self.store.database.read() as connection:
            return update_since(connection, self.model, self.number, revision)

    def exemplars(self) -> list[tuple[str, Row[Example]]]:
        """Lists the exemplars in the learner's ranking, each with the name of the task that brought it."""
        with self.store.database.read() as connection:
            by_name = remembered_rows(connection, self.model, self.number)
        return [(name, row) for name, rows in by_name.items() for row, _ in rows]

    def reply_fields(self, memory_revision: int) -> dict[str, Any]:
        """Gives the fields that every reply carries."""
        return {"model": self.model.name, "version": self.number, "memory_revision": memory_revision}
