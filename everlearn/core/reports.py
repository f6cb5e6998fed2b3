"""What a task tells its operator: how the upload was read, how far training is, and how it went."""

from typing import Any

from pydantic import BaseModel

from everlearn.core.examples import Kind

Scores = dict[str, float | None]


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


class Verdict(BaseModel):
    passed: bool
    reasons: list[str]


class Report(BaseModel):
    tasks: list[TaskScores]
    training: dict[str, Any]
    notes: list[str]
    seconds: float
    gate: Verdict | None = None
