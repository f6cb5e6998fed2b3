"""All that a replier is loaded from."""

from dataclasses import dataclass

from everlearn.models.device import Device
from memory_store.records import Model, Version
from memory_store.store import Store


@dataclass(frozen=True)
class Source:
    store: Store
    model: Model
    version: Version | None  # None is version 0
    device: Device

    @property
    def number(self) -> int:
        return self.version.number if self.version else 0

    def files(self) -> dict[str, bytes] | None:
        return self.store.artifacts.get(self.model.id, self.version.files) if self.version else None
