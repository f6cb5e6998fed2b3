"""A domain's rows as templates, without those that would teach a network to misstate an act."""

from dataclasses import dataclass
from typing import Self

from everlearn.core.examples import Row
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.templates import Aligned
from learner.training import Domain

_FAULTS_LISTED = 200


@dataclass(frozen=True)
class DomainRows:
    """The rows in use under one task name."""

    name: str
    size: int
    new: dict[int, Aligned]  # these two are by the rows' ids
    remembered: dict[int, Aligned]
    priorities: list[tuple[int, float]]
    held_out: list[Aligned]
    faults: list[str]

    @classmethod
    def of(cls, domain: Domain[GenerationExample], delexicalizer: Delexicalizer) -> Self:
        def aligned(row: Row[GenerationExample]) -> Aligned:
            return delexicalizer.row(row.example.act, row.example.text, domain.name)

        new = [(row, aligned(row)) for row in domain.new]
        held_out = [aligned(row) for row in domain.held_out]
        return cls(
            domain.name,
            domain.size,
            {row.id: found for row, found in new if not found.fault},
            {row.id: aligned(row) for row, _ in domain.remembered},
            [(row.id, priority) for row, priority in domain.remembered],
            [found for found in held_out if not found.fault],
            [f"example {row.id}: {found.fault}" for row, found in new if found.fault],
        )

    @property
    def rows(self) -> dict[int, Aligned]:
        return self.remembered | self.new

    def slots(self) -> dict[str, list[str]]:
        """Lists the slots whose values are quoted, and those whose values are expressed."""
        parts = [part for row in self.rows.values() for part in row.shape]
        return {
            "quoted": sorted({part.slot for part in parts if part.placeholder}),
            "expressed": sorted({part.slot for part in parts if part.value or part.is_flag}),
        }

    def notes(self) -> list[str]:
        if not self.faults:
            return []
        summary = (
            f"{len(self.faults)} of the rows of {self.name!r} were not trained on, "
            "since their text does not match their act's values"
        )
        return [summary, *self.faults[:_FAULTS_LISTED]]
