"""What a task tells its operator: how the upload was read, how far training is, and how it went."""

import re
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from everlearn.core.examples import Kind

Scores = dict[str, float | None]

# Private-use characters. Users' text is quoted with `repr`, which escapes them.
CITATION = re.compile(r"\ue002(\d+(?:,\d+)*)\ue003")
_ROWS_CITED = 8


class Problem(BaseModel):
    row: int  # from 1, among the upload's rows
    line: int | None  # in the file, where rows are lines
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}" if self.line else f"row {self.row}: {self.reason}"


class RowCounts(BaseModel):
    accepted: int = 0
    duplicates: int = 0
    skipped: int = 0
    problems: list[Problem] = []


class TableSample(BaseModel):
    """A file's columns and first cells, cut short, and the field that each column is read as."""

    names: list[str]  # the header, or the first row of a table with none
    fields: list[str | None]
    rows: list[list[str]]
    is_table: bool  # or else the names are those of objects' fields


class Replacement(BaseModel):
    """What an upload would take out of use."""

    name: str  # of the domain
    rows: int  # that it has now
    dropped: int  # those of them that the upload lacks
    examples: list[dict[str, Any]]  # the first few of those
    labels: dict[str, int]  # the rows of each label that the upload lacks


class Preview(BaseModel):
    """What an upload would store."""

    name: str
    model: str
    kind: Kind
    format: str  # how the file was read, in words for people
    rows: RowCounts
    examples: list[dict[str, Any]]  # the first few
    domains: dict[str, int]  # the rows of each task that a split would make
    labels: dict[str, int]  # the rows of the commonest
    table: TableSample | None = None
    replaces: Replacement | None = None
    documents: dict[str, int] = {}  # the passages of each, by its title


class Progress(BaseModel):
    stage: str = "queued"
    fraction: float = 0.0
    epoch: int | None = None
    loss: float | None = None
    validation_loss: float | None = None


class TaskScores(BaseModel):
    name: str
    held_out: int
    before: Scores | None
    after: Scores | None
    trained: bool = False  # whether this version learned rows of it
    chance: float | None = None  # for labelled rows: the accuracy of guessing by the labels' frequencies


class Verdict(BaseModel):
    """What the gate decided. A version that it could not judge has neither passed nor any reasons."""

    passed: bool
    reasons: list[str]
    outcome: Literal["passed", "rejected", "not judged"] = "passed"

    @model_validator(mode="after")
    def _derive_outcome(self) -> Self:
        self.outcome = "rejected" if self.reasons else "passed" if self.passed else "not judged"
        return self


class Suspect(BaseModel):
    """A row whose label, answer or wording is likely to be wrong."""

    id: int
    reason: str
    suggestion: str | None = None  # a likelier label
    # These three are not stored, but filled in from the row when the report is read.
    row: int | None = None
    line: int | None = None
    example: dict[str, Any] = {}


class Report(BaseModel):
    tasks: list[TaskScores]
    training: dict[str, Any]
    notes: list[str]
    seconds: float
    gate: Verdict | None = None
    suspects: list[Suspect] = []  # likeliest first
    twin_labels: list[list[str]] = []  # pairs that seem to be one label


def cite(*ids: int) -> str:
    """Stands for rows in a stored note or reason. It is read as their lines, or one row's line and text."""
    rest = len(ids) - _ROWS_CITED
    return f"\ue002{','.join(map(str, ids[:_ROWS_CITED]))}\ue003" + (f" and {rest} more" if rest > 0 else "")
