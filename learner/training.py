"""What the shared path hands to one kind of model, and what it gets back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import torch

from everlearn.core.episodes import ExampleT, Vectors
from everlearn.core.examples import Row
from everlearn.core.options import Options
from everlearn.core.reports import Progress, Scores, Suspect
from everlearn.core.settings import Settings
from memory_store.holdout import MAX_HELD_OUT
from memory_store.records import Exemplar

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Domain(Generic[ExampleT]):
    """The rows in use under one task name. Held-out ones go into the memory, but train no network."""

    name: str
    size: int  # how many of them may be trained on
    new: list[Row[ExampleT]]  # to be learned now
    remembered: list[tuple[Row[ExampleT], float]]  # the parent's exemplars, best first, with priorities
    held_out: list[Row[ExampleT]]
    newly_held_out: Sequence[Row[ExampleT]] = ()  # those that came with `new`

    @property
    def uploaded(self) -> list[Row[ExampleT]]:
        """The rows that this task brings."""
        return [*self.new, *self.newly_held_out]

    @property
    def newly_scored(self) -> Sequence[Row[ExampleT]]:
        return self.newly_held_out[:MAX_HELD_OUT]

    @property
    def rows(self) -> list[Row[ExampleT]]:
        """Each row that was read, once."""
        rows = (*self.held_out, *(row for row, _ in self.remembered), *self.uploaded)
        return list({row.id: row for row in rows}.values())

    def without(self, ids: Collection[int]) -> Self:
        def kept(rows: Sequence[Row[ExampleT]]) -> list[Row[ExampleT]]:
            return [row for row in rows if row.id not in ids]

        return replace(
            self,
            new=kept(self.new),
            remembered=[(row, priority) for row, priority in self.remembered if row.id not in ids],
            held_out=kept(self.held_out),
            newly_held_out=kept(self.newly_held_out),
        )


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
    overruled_uploads: Sequence[Row[ExampleT]] = ()  # out of use, since another row has the same query
    completed: Mapping[int, Row[ExampleT]] = field(default_factory=dict)  # by what the rows they overrule say
    settings: Settings = field(default_factory=Settings)

    @cached_property
    def new_rows(self) -> list[Row[ExampleT]]:
        return list({row.id: row for domain in self.domains for row in domain.new}.values())

    @cached_property
    def uploaded_rows(self) -> list[Row[ExampleT]]:
        rows = {row.id: row for domain in self.domains for row in domain.uploaded}
        return [rows[row_id] for row_id in sorted(rows)]

    @cached_property
    def audited_rows(self) -> list[Row[ExampleT]]:
        """The uploaded rows that the parent lacks, if any. A grown file brings its old rows again."""
        known = {row.id for row in self.parent_memory}
        return [row for row in self.uploaded_rows if row.id not in known] or self.uploaded_rows

    @cached_property
    def held_out_rows(self) -> list[Row[ExampleT]]:
        rows = [row for domain in self.domains for row in (*domain.held_out, *domain.newly_scored)]
        return list({row.id: row for row in rows}.values())

    def old_among(self, rows: Sequence[Row[ExampleT]]) -> list[Row[ExampleT]]:
        """Leaves out the rows that this task brings."""
        new_ids = {row.id for row in self.uploaded_rows}
        return [row for row in rows if row.id not in new_ids]

    def known_among(self, rows: Sequence[Row[ExampleT]]) -> list[Row[ExampleT]]:
        """Leaves out the rows that this task brings for the first time."""
        first = {row.id for row in self.uploaded_rows} - {row.id for row in self.parent_memory}
        return [row for row in rows if row.id not in first]

    def replayable(self, rows: Sequence[Row[ExampleT]]) -> list[Row[ExampleT]]:
        """Gives the earlier rows that a network may be trained on."""
        return [row for row in self.old_among(rows) if not row.held_out]


# Scores rows or must-pass cases, given their domain's name. A case has none. A row is cheap to score again.
Scorer = Callable[[Sequence[Row[ExampleT]], str], Scores]


class Floor(NamedTuple):
    """What a version must beat on a domain's new held-out rows, to show that its training worked."""

    domain: str
    rows: Sequence[Row[Any]]
    points: float
    wording: str  # follows "no better than" in the gate's reason


@dataclass(frozen=True)
class Audit:
    """What a kind's checks found in the rows that a task brings."""

    reasons: Sequence[str] = ()  # to reject them
    is_conclusive: bool = False  # whether the checks showed them to be better than chance
    suspects: Sequence[Suspect] = ()  # likeliest first
    twin_labels: Sequence[list[str]] = ()
    notes: Sequence[str] = ()
    floors: Sequence[Floor] = ()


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
    keeps_scores: bool = False  # nothing that is scored has changed, so the parent's scores stand
    audit: Audit = Audit()
    scored_ids: Collection[int] | None = None  # the rows that the scorers take, if not just the held-out ones
    # Given the gate's margin, gives the reasons to reject the version that only its kind can see.
    objections: Callable[[float], Iterable[str]] = lambda margin: ()
