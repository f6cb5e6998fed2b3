"""A text, its label, and its entities."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from everlearn.classification.entities.mentions import Mention, parse_expecting, parse_mentions
from everlearn.core.fields import checked_label, text_field
from everlearn.core.settings import Limits
from everlearn.core.text import folded


@dataclass(frozen=True, slots=True)
class ClassificationExample:
    """A text that a user might send, and the label and the entities that it should get."""

    text: str
    label: str
    entities: tuple[Mention, ...] | None = None  # None says nothing of them; () says that there are none
    expecting: tuple[str, ...] = ()  # the entities that the bot has just asked for

    @property
    def query(self) -> Hashable:
        return (folded(self.text), self.expecting) if self.expecting else folded(self.text)

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        label = checked_label(text_field(row, "label", limits), "label", limits)
        text = text_field(row, "text", limits)
        entities = parse_mentions(row.get("entities"), text, limits)
        return cls(text.strip(), label, entities, parse_expecting(row.get("expecting"), limits))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        entities = tuple(Mention(**one) for one in stored["entities"]) if "entities" in stored else None
        return cls(stored["text"], stored["label"], entities, tuple(stored.get("expecting", ())))

    def to_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {"text": self.text, "label": self.label}
        if self.entities is not None:
            row["entities"] = [mention.to_json() for mention in self.entities]
        if self.expecting:
            row["expecting"] = list(self.expecting)
        return row
