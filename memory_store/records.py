"""What the store hands out: plain, immutable records."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from everlearn.core.examples import Kind
from everlearn.core.reports import Progress, Report, RowCounts


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PUBLISHED = "published"
    STAGED = "staged"
    REJECTED = "rejected"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class Mode(StrEnum):
    ADD = "add"
    REPLACE = "replace"
    RETRAIN = "retrain"


@dataclass(frozen=True, slots=True)
class Model:
    id: int  # never used again, even by a later model of the same name
    name: str
    kind: Kind
    live_version: int
    memory_revision: int


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    name: str
    model_id: int
    model: str
    kind: Kind
    mode: Mode
    options: dict[str, Any]
    stage: bool  # whether its version waits for promotion
    status: Status
    progress: Progress
    rows: RowCounts
    version: int | None
    report: Report | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None


@dataclass(frozen=True, slots=True)
class Version:
    model_id: int
    number: int
    parent: int
    task_id: int
    options: dict[str, Any]
    files: dict[str, str]  # each file's SHA-256, by its name
    report: Report
    created_at: datetime
    pruned: bool


@dataclass(frozen=True, slots=True)
class StoredExample:
    id: int
    model: str
    example: dict[str, Any]
    taught: bool
    held_out: bool
    tasks: list[str]  # the names of those that brought it


@dataclass(frozen=True, slots=True)
class UncertainRequest:
    """A request that a model was not sure of."""

    model_id: int
    text: str
    scores: dict[str, float]  # of the likeliest labels
    out_of_scope: bool
    encoder: str  # only keys of one encoder can be compared
    key: bytes  # as float16
    distance: float  # from its key to the nearest in the memory


@dataclass(frozen=True, slots=True)
class ReviewItem:
    """A request in the review queue."""

    id: int
    model: str
    request: UncertainRequest  # as it was last asked
    times: int
    asked_at: datetime


class Exemplar(NamedTuple):
    example_id: int
    domain: str
    priority: float
