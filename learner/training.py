"""What the shared path hands to one kind of model, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import torch

from everlearn.core.episodes import ExampleT, Vectors
from everlearn.core.examples import Row
from everlearn.core.options import Options
from everlearn.core.reports import Progress, Scores
from memory_store.records import Exemplar

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Domain(Generic[ExampleT]):
    """The rows in use under one task name."""

    name: str
    size: int  # how many of them may be trained on
    new: list[Row[ExampleT]]  # to be learned now
    remembered: list[tuple[Row[ExampleT], float]]  # the parent's exemplars, best first, with priorities
    held_out: list[Row[ExampleT]]
    newly_held_out: Sequence[Row[ExampleT]] = ()  # those that came with `new`


@dataclass(frozen=True)
class TrainingInput(Generic[ExampleT, OptionsT]):
    """All that a kind needs to train one task."""

    domains: list[Domain[ExampleT]]
    options: OptionsT
    parent: Mapping[str, bytes] | None  # the files to go on from; None to start afresh
    parent_memory: list[Row[ExampleT]]  # its exemplars and the taught rows
    vectors: Vectors
    device: torch.device
    on_progress: Callable[[Progress], None]  # call it often: it raises once the task should stop
    cases: Sequence[Row[ExampleT]] = ()  # the gate scores each one by itself, so they may choose nothing
    edits: Sequence[Any] = ()  # since the parent was trained, as the kind's `edits_since` reads them

    @cached_property
    def new_rows(self) -> list[Row[ExampleT]]:
        return list({row.id: row for domain in self.domains for row in domain.new}.values())

    @cached_property
    def held_out_rows(self) -> list[Row[ExampleT]]:
        rows = [row for domain in self.domains for row in (*domain.held_out, *domain.newly_held_out)]
        return list({row.id: row for row in rows}.values())

    def old_among(self, rows: Sequence[Row[ExampleT]]) -> list[Row[ExampleT]]:
        """Leaves out the rows that this task brings."""
        new_ids = {row.id for row in self.new_rows}
        return [row for row in rows if row.id not in new_ids]


# Scores held-out rows or must-pass cases, given their domain's name. A case has none.
Scorer = Callable[[Sequence[Row[ExampleT]], str], Scores]


@dataclass(frozen=True)
class TrainingResult(Generic[ExampleT]):
    """A trained version's files and memory, and scorers for it (`after`) and for its parent (`before`)."""

    files: dict[str, bytes]
    exemplars: Sequence[Exemplar]
    before: Scorer[ExampleT] | None
    after: Scorer[ExampleT]
    training: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    rescores_parent: bool = True  # False reuses its report's scores for the domains that have not changed
