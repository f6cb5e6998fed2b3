"""The replies of `/tasks`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from everlearn.core.examples import Kind
from everlearn.core.reports import Progress, Report, RowCounts
from everlearn.core.wire.base import Reply, known_values


class Status(StrEnum):
    """How far a task is, or how it ended."""

    QUEUED = "queued"
    RUNNING = "running"
    PUBLISHED = "published"
    STAGED = "staged"
    REJECTED = "rejected"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class Mode(StrEnum):
    """What a task does with the rows that the model already has."""

    ADD = "add"
    REPLACE = "replace"
    RETRAIN = "retrain"


class Standing(StrEnum):
    """What has become of a published task."""

    IN_USE = "in use"
    ROLLED_BACK = "rolled back"
    REPLACED = "replaced"
    RETIRED = "retired"


class Task(Reply):
    """A batch of examples, and the training that makes a version from it."""

    id: int
    name: str
    model: str
    kind: Annotated[str, known_values(Kind)]
    mode: Annotated[str, known_values(Mode)]
    options: dict[str, Any]
    status: Annotated[str, known_values(Status)]
    standing: Annotated[str, known_values(Standing)] | None = None  # once it is published
    progress: Progress
    rows: RowCounts
    version: int | None
    report: Report | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class TaskList(Reply):
    """The tasks that one upload was split into."""

    items: list[Task]
