"""A text, and its label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from everlearn.core.fields import checked_label, text_field
from everlearn.core.settings import Limits
from everlearn.core.text import folded


@dataclass(frozen=True, slots=True)
class ClassificationExample:
    """A text that a user might send, and the label that it should get."""

    text: str
    label: str

    @property
    def query(self) -> str:
        return folded(self.text)

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        label = checked_label(text_field(row, "label", limits), "label", limits)
        return cls(text_field(row, "text", limits).strip(), label)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["text"], stored["label"])

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "label": self.label}
