"""The kinds of model, and the examples that each learns from."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from everlearn.errors import InvalidInput, unknown
from everlearn.examples.classification import ClassificationExample
from everlearn.examples.generation import GenerationExample
from everlearn.examples.qa import QaExample


class Kind(StrEnum):
    GENERATION = "generation"
    CLASSIFICATION = "classification"
    QA = "qa"


Example = GenerationExample | ClassificationExample | QaExample
ExampleT_co = TypeVar("ExampleT_co", bound=Example, covariant=True)

EXAMPLE_TYPES: dict[Kind, type[Example]] = {
    Kind.GENERATION: GenerationExample,
    Kind.CLASSIFICATION: ClassificationExample,
    Kind.QA: QaExample,
}
DEFAULT_MODEL = {Kind.GENERATION: "generator", Kind.CLASSIFICATION: "classifier", Kind.QA: "reader"}


@dataclass(frozen=True, slots=True)
class Row(Generic[ExampleT_co]):
    """A stored example."""

    id: int
    example: ExampleT_co
    taught_at: int | None = None  # its place, from 1, among the rows that an operator taught


def kind_named(name: str) -> Kind:
    try:
        return Kind(name)
    except ValueError:
        raise InvalidInput(unknown("kind", name, map(str, Kind))) from None


__all__ = [
    "DEFAULT_MODEL",
    "EXAMPLE_TYPES",
    "ClassificationExample",
    "Example",
    "GenerationExample",
    "Kind",
    "QaExample",
    "Row",
    "kind_named",
]
