"""What the store hands out: plain, immutable records."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field

from everlearn.core.examples import Kind
from everlearn.core.reports import Report
from everlearn.core.wire import tasks


@dataclass(frozen=True, slots=True)
class Model:
    id: int  # never used again, even by a later model of the same name
    name: str
    kind: Kind
    live_version: int
    memory_revision: int


class Task(tasks.Task):
    """A task as the API shows it, with two more fields that stay inside."""

    kind: Kind
    mode: tasks.Mode
    status: tasks.Status
    model_id: int = Field(exclude=True)
    stage: bool = Field(exclude=True)  # whether its version waits for promotion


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
