"""The examples that models learn from, and the kinds of model."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Self

from everlearn.acts import Act, Item, parse_act, with_domain
from everlearn.errors import InvalidInput, unknown
from everlearn.json_text import scalar_text
from everlearn.settings import Limits


class Kind(StrEnum):
    GENERATION = "generation"


DEFAULT_MODEL = {Kind.GENERATION: "generator"}


def kind_named(name: str) -> Kind:
    try:
        return Kind(name)
    except ValueError:
        raise InvalidInput(unknown("kind", name, map(str, Kind))) from None


@dataclass(frozen=True, slots=True)
class GenerationExample:
    marker: ClassVar[str] = "act"  # the field that tells this kind of row from the others

    act: Act
    text: str

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        act = parse_act(_required(row, "act"), limits)
        domain = scalar_text(row.get("domain") or "", "'domain'").strip()
        return cls(with_domain(act, domain), _text(row, "text", limits).strip())

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(tuple(Item(**item) for item in stored["act"]), stored["text"])

    def to_json(self) -> dict[str, Any]:
        return {"act": [item.to_json() for item in self.act], "text": self.text}


Example = GenerationExample
EXAMPLE_TYPES: dict[Kind, type[Example]] = {Kind.GENERATION: GenerationExample}


def _required(row: Mapping[str, Any], field: str) -> Any:
    if row.get(field) is None:
        raise InvalidInput(f"{field!r} is missing")
    return row[field]


def _text(row: Mapping[str, Any], field: str, limits: Limits) -> str:
    return checked_text(scalar_text(_required(row, field), repr(field)), field, limits)


def checked_text(text: str, field: str, limits: Limits) -> str:
    if not text.strip():
        raise InvalidInput(f"{field!r} is empty")
    if len(text) > limits.max_text_chars:
        raise InvalidInput(f"{field!r} is longer than {limits.cite('max_text_chars')}")
    return text
