"""Replies as typed records. A newer server's further fields are kept, and its further values accepted."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from everlearn.core.errors import EverlearnError
from everlearn.core.reports import Progress, Report, RowCounts


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class _Inference(Reply):
    model: str
    version: int
    memory_revision: int


class Wording(Reply):
    text: str
    source: str


class Generation(_Inference, Wording):
    alternatives: list[Wording]


class Neighbour(Reply):
    id: int
    distance: float
    example: dict[str, Any] | None = None


class LabelScore(Reply):
    label: str
    score: float


class Classification(_Inference, LabelScore):
    scores: list[LabelScore]
    out_of_scope: bool
    familiarity: float | None = None
    neighbours: list[Neighbour] | None = None


class Span(Reply):
    answer: str
    score: float
    start: int
    end: int


class Answer(_Inference, Span):
    answers: list[Span]
    no_answer: bool
    neighbours: list[Neighbour] | None = None


class Task(Reply):
    id: int
    name: str
    model: str
    kind: str
    mode: str
    options: dict[str, Any]
    status: str
    progress: Progress
    rows: RowCounts
    version: int | None
    report: Report | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class Model(Reply):
    name: str
    kind: str
    live_version: int
    serving_version: int | None
    error: str | None
    memory_revision: int
    backbone: str | None
    domains: list[str]
    labels: list[str]


class Taught(Reply):
    ids: list[int]
    model: str
    memory_revision: int


class Forgotten(Reply):
    ids: list[int]
    all_listed: bool = True  # False where a lost reply may have named other rows. They are gone all the same


class TaskFailed(EverlearnError):
    """A task that a client waited for was rejected, failed or cancelled."""

    @property
    def task(self) -> Task:
        task: Task = self.members["task"]
        return task
