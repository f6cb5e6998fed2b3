"""The kinds of model, and what their examples have in common."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, Protocol, Self, TypeVar

from everlearn.core.errors import InvalidInput, unknown
from everlearn.core.settings import Limits

TEACHINGS_PER_ID = 2**16  # `taught_at` leaves this much room after each row's id


class Kind(StrEnum):
    """What a model does. It is fixed when the model is made."""

    GENERATION = "generation"
    CLASSIFICATION = "classification"
    QA = "qa"


class Example(Protocol):
    """One thing to learn from. Each kind of model has its own class."""

    @property
    def text(self) -> str:
        """What the row is searched and forgotten by."""

    @property
    def label(self) -> str | None:
        """The class by which rows are counted, searched and held out, if this kind has classes."""

    @property
    def query(self) -> Hashable:
        """What the row answers. It is equal for a request and for each row that answers exactly it."""

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        """Checks a user's row, and raises `InvalidInput` with the cause if it is bad."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Reads what `to_json` wrote, with no checks."""

    def to_json(self) -> dict[str, Any]:
        """Gives the row as it is stored and shown."""


ExampleT_co = TypeVar("ExampleT_co", bound=Example, covariant=True)


@dataclass(frozen=True, slots=True)
class Row(Generic[ExampleT_co]):
    """A stored example."""

    id: int
    example: ExampleT_co
    taught_at: int | None = None  # rises with each row that an operator teaches
    held_out: bool = False  # whether it is kept from the networks' training, so that it can score them

    @property
    def recency(self) -> int:
        """Orders taught rows by when they were taught, among others by when they were first stored."""
        return self.taught_at or self.id * TEACHINGS_PER_ID


def kind_named(name: str) -> Kind:
    """Finds the kind that a user named, or suggests the nearest."""
    try:
        return Kind(name)
    except ValueError:
        raise InvalidInput(unknown("kind", name, map(str, Kind))) from None
