"""What the store hands out: plain, immutable records."""

import inspect
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, cast

import sqlalchemy as sa
from pydantic import AfterValidator, Field, TypeAdapter

from everlearn.core.examples import Kind
from everlearn.core.reports import Report
from everlearn.core.wire import tasks
from memory_store.database import in_utc

RecordT = TypeVar("RecordT")
UtcTime = Annotated[datetime, AfterValidator(in_utc)]


def from_row(form: type[RecordT], row: sa.Row[*tuple[Any, ...]], **others: Any) -> RecordT:
    """Builds a record from `others` and the columns that have its fields' names. It takes no other column."""
    adapter, names = _reader(cast(Any, form))
    values = row._asdict() | others
    return cast(RecordT, adapter.validate_python({name: values[name] for name in names if name in values}))


@cache
def _reader(form: Any) -> tuple[TypeAdapter[Any], list[str]]:
    return TypeAdapter(form), list(inspect.signature(form).parameters)


@dataclass(frozen=True, slots=True)
class Model:
    """A named model, and where its versions and its memory stand."""

    id: int  # never used again, even by a later model of the same name
    name: str
    kind: Kind
    live_version: int
    memory_revision: int
    sources: tuple[str, ...] | None = None  # allowed where a request names none. None allows all


class Task(tasks.Task):
    """A task as the API shows it, with more fields that stay inside."""

    kind: Kind
    mode: tasks.Mode
    status: tasks.Status
    created_at: UtcTime
    finished_at: UtcTime | None
    model_id: int = Field(exclude=True)
    stage: bool = Field(exclude=True)  # whether its version waits for promotion
    purge: bool = Field(exclude=True)  # whether its version, once live, prunes all before it


@dataclass(frozen=True, slots=True)
class Version:
    """One trained state of a model."""

    model_id: int
    number: int
    parent: int
    task_id: int
    options: dict[str, Any]
    files: dict[str, str]  # each file's SHA-256, by its name
    report: Report
    created_at: UtcTime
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
    asked_at: UtcTime
    kind: Kind


class Exemplar(NamedTuple):
    """A row that a version keeps for replay."""

    example_id: int
    domain: str
    priority: float
