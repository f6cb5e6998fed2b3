"""A domain's rows as templates, without those that would teach a network to misstate an act."""

from dataclasses import dataclass
from typing import Self

from everlearn.core.examples import Row
from everlearn.core.reports import cite
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.options import GenerationOptions
from everlearn.generation.templates import Aligned
from learner.training import Domain, TrainingInput

GenerationInput = TrainingInput[GenerationExample, GenerationOptions]


@dataclass(frozen=True)
class DomainRows:
    """The rows in use under one task name."""

    name: str
    size: int
    new: dict[int, Aligned]  # all of these are by the rows' ids
    newly_held_out: dict[int, Aligned]
    faulty: dict[int, Aligned]  # uploaded, but not used
    remembered: dict[int, Aligned]
    priorities: list[tuple[int, float]]
    held_out: list[Aligned]
    held_out_ids: set[int]  # stored as wordings, but never replayed

    @classmethod
    def of(cls, domain: Domain[GenerationExample], delexicalizer: Delexicalizer) -> Self:
        def aligned(row: Row[GenerationExample]) -> Aligned:
            return delexicalizer.row(row.example.act, row.example.text, domain.name)

        uploaded = {row.id: aligned(row) for row in domain.uploaded}
        held_out = [aligned(row) for row in domain.held_out]
        return cls(
            domain.name,
            domain.size,
            {row.id: uploaded[row.id] for row in domain.new if not uploaded[row.id].fault},
            {row.id: uploaded[row.id] for row in domain.newly_held_out if not uploaded[row.id].fault},
            {row_id: found for row_id, found in uploaded.items() if found.fault},
            {row.id: aligned(row) for row, _ in domain.remembered},
            [(row.id, priority) for row, priority in domain.remembered],
            [found for found in held_out if not found.fault],
            {row.id for row in domain.rows if row.held_out},
        )

    @property
    def rows(self) -> dict[int, Aligned]:
        return self.remembered | self.new | self.newly_held_out

    def slots(self) -> dict[str, list[str]]:
        """Lists the slots whose values are quoted, and those whose values are expressed."""
        parts = [part for row in self.rows.values() for part in row.shape]
        return {
            "quoted": sorted({part.slot for part in parts if part.placeholder}),
            "expressed": sorted({part.slot for part in parts if part.value or part.is_flag}),
        }

    def notes(self) -> list[str]:
        if not self.faulty:
            return []
        return [
            f"{len(self.faulty)} of the rows of {self.name!r} were not trained on, since their text does not "
            f"match their act's values: {cite(*self.faulty)}"
        ]
