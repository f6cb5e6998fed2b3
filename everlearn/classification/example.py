"""A text, its label, and its entities."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from everlearn.classification.mentions import (
    Mention,
    Synonym,
    parse_expecting,
    parse_mentions,
    parse_synonyms,
    respelled,
)
from everlearn.core.fields import checked_label, text_field
from everlearn.core.settings import Limits
from everlearn.core.text import folded

OUT_OF_SCOPE = "out_of_scope"  # the label of an operator's own examples of what is out of scope


@dataclass(frozen=True, slots=True)
class ClassificationExample:
    """A text that a user might send, and the label and the entities that it should get."""

    text: str
    label: str
    entities: tuple[Mention, ...] | None = None  # None says nothing of them; () says that there are none
    expecting: tuple[str, ...] = ()  # the entities that the bot has just asked for
    synonyms: tuple[Synonym, ...] = ()
    has_old_synonyms: bool = field(default=False, compare=False)  # those of a row that it overrules

    @property
    def query(self) -> Hashable:
        return (folded(self.text), self.expecting) if self.expecting else folded(self.text)

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        label = checked_label(text_field(row, "label", limits), "label", limits)
        text = text_field(row, "text", limits)
        entities = parse_mentions(row.get("entities"), text, limits)
        expecting = parse_expecting(row.get("expecting"), limits)
        return cls(text.strip(), label, entities, expecting, parse_synonyms(row.get("synonyms"), limits))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        entities = tuple(Mention(**one) for one in stored["entities"]) if "entities" in stored else None
        synonyms = tuple(Synonym(**one) for one in stored.get("synonyms", ()))
        return cls(stored["text"], stored["label"], entities, tuple(stored.get("expecting", ())), synonyms)

    def to_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {"text": self.text, "label": self.label}
        if self.entities is not None:
            row["entities"] = [mention.to_json() for mention in self.entities]
        if self.expecting:
            row["expecting"] = list(self.expecting)
        if self.synonyms:
            row["synonyms"] = [synonym.to_json() for synonym in self.synonyms]
        return row

    def completed_by(self, other: Self) -> Self:
        """Takes what this says nothing of from another row for the same query."""
        entities = self.entities
        if entities is None and other.entities is not None:
            entities = respelled(other.entities, other.text, self.text)
        if self.synonyms:
            return replace(self, entities=entities)
        return replace(self, entities=entities, synonyms=other.synonyms, has_old_synonyms=True)
