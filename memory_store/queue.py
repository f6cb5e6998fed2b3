"""Tasks as a learner sees them: claimed under a lease, renewed, and published at most once.

Every write after the claim names the lease's token, so a learner that has lost its lease changes nothing.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from everlearn.core.reports import Progress, Report
from everlearn.core.wire.tasks import UNFINISHED, Status
from memory_store import audit
from memory_store.database import Database, end_if_frozen, now
from memory_store.examples import record_exemplars
from memory_store.models import find_model, mark_unswept
from memory_store.pruning import prune_trained_before
from memory_store.records import Exemplar, Task
from memory_store.tables import examples, models, tasks, version_tasks, versions
from memory_store.tasks import fail_uploads, finish, get_task, is_abandoned_upload
from memory_store.vectors import drop_vectors
from memory_store.versions import find_version

MAX_ATTEMPTS = 3
_REASONS_IN_ERROR = 5  # the report has them all
_ACTIONS = {Status.PUBLISHED: "publish", Status.STAGED: "stage", Status.REJECTED: "reject"}


@dataclass(frozen=True)
class Lease:
    """A learner's hold on a task, which ends unless it is renewed within `seconds`."""

    task: Task
    token: str
    seconds: float


@dataclass(frozen=True)
class Candidate:
    """A trained version whose files are already stored."""

    parent: int
    task_ids: Sequence[int]
    options: dict[str, Any]
    files: dict[str, str]
    exemplars: Sequence[Exemplar]
    report: Report


def claim(database: Database, lease_seconds: float) -> Lease | None:
    """Takes the oldest task that is first in its model's queue, and that no living learner holds."""
    with database.read() as connection:  # an idle learner takes no write lock
        abandoned = sa.select(tasks.c.id).where(is_abandoned_upload())
        if not any(connection.execute(query).first() for query in (_claimable(), abandoned)):
            return None
    with database.write() as connection:
        end_if_frozen(connection, lease_seconds)
        fail_uploads(connection, is_abandoned_upload())
        while row := connection.execute(_claimable().with_for_update(skip_locked=True)).first():
            if row.attempts >= MAX_ATTEMPTS:
                error = f"its learner died {row.attempts} times, or lost the database; is RAM short?"
                finish(connection, tasks.c.id == row.id, Status.FAILED, error)
                continue
            token = uuid.uuid4().hex
            taking = sa.update(tasks).where(tasks.c.id == row.id).values(status=Status.RUNNING)
            renewal = _renewal(lease_seconds, Progress(stage="preparing"))
            connection.execute(taking.values(attempts=row.attempts + 1, lease_token=token, **renewal))
            task = get_task(connection, row.id)
            mark_unswept(connection, task.model_id)
            return Lease(task, token, lease_seconds)
    return None


def renew(connection: sa.Connection, lease: Lease, progress: Progress) -> bool:
    """Extends a lease. False once it is lost: the task was cancelled, or another learner has it."""
    end_if_frozen(connection, lease.seconds)
    renewal = sa.update(tasks).where(_held(lease)).values(**_renewal(lease.seconds, progress))
    return connection.execute(renewal).rowcount > 0


def release(connection: sa.Connection, lease: Lease) -> None:
    """Queues the task again, and does not count the attempt against it."""
    _queue_again(connection, _held(lease))


def restart_running(connection: sa.Connection, model_id: int) -> None:
    """Queues a model's running task again, after a change to what it has already read."""
    _queue_again(connection, (tasks.c.model_id == model_id) & (tasks.c.status == Status.RUNNING))


def fail(connection: sa.Connection, lease: Lease, error: str) -> None:
    finish(connection, _held(lease), Status.FAILED, error)


def publish(connection: sa.Connection, lease: Lease, candidate: Candidate) -> int | None:
    """Records the version, and makes it live unless it is rejected or staged.

    None if the lease is lost, or the parent is no longer live.
    """
    end_if_frozen(connection, lease.seconds)
    model = find_model(connection, lease.task.model_id, lock=True)
    if model is None or model.live_version != candidate.parent:
        release(connection, lease)
        return None
    verdict = candidate.report.gate
    reasons = verdict.reasons if verdict else []
    status_if_passed = Status.STAGED if lease.task.stage else Status.PUBLISHED
    status = Status.REJECTED if reasons else status_if_passed
    if not finish(connection, _held(lease), status, "; ".join(reasons[:_REASONS_IN_ERROR]) or None):
        return None
    following = models.c.last_version + 1
    live = following if status is Status.PUBLISHED else model.live_version
    advance = sa.update(models).where(models.c.id == model.id).returning(models.c.last_version)
    number: int = connection.execute(advance.values(last_version=following, live_version=live)).scalar_one()
    audit.record(connection, _ACTIONS[status], model.name, task=lease.task.id, version=number)
    connection.execute(
        sa.insert(versions).values(
            model_id=model.id,
            number=number,
            parent=candidate.parent,
            task_id=lease.task.id,
            options=candidate.options,
            files=candidate.files,
            report=candidate.report.model_dump(),
            created_at=now(),
            last_example=sa.select(sa.func.max(examples.c.id)).scalar_subquery(),
        )
    )
    links = [{"model_id": model.id, "version": number, "task_id": task_id} for task_id in candidate.task_ids]
    connection.execute(sa.insert(version_tasks), links)
    record_exemplars(connection, model.id, number, candidate.exemplars)
    if parent := find_version(connection, model.id, candidate.parent):  # a rollback should find its vectors
        drop_vectors(connection, model.id, keep={*candidate.files.values(), *parent.files.values()})
    if lease.task.purge and status is Status.PUBLISHED:
        prune_trained_before(connection, model, lease.task.id)
    return number


def _claimable() -> sa.Select[int, int]:
    others = tasks.alias()
    unfinished = others.c.status.in_(UNFINISHED)
    firsts = sa.select(sa.func.min(others.c.id)).where(unfinished).group_by(others.c.model_id)
    abandoned = (tasks.c.status == Status.RUNNING) & (tasks.c.lease_expires_at < now())
    free = ((tasks.c.status == Status.QUEUED) & tasks.c.lease_token.is_(None)) | abandoned
    claimable = sa.select(tasks.c.id, tasks.c.attempts).where(tasks.c.id.in_(firsts), free)
    return claimable.order_by(tasks.c.id).limit(1)


def _queue_again(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    queued = sa.update(tasks).where(which).values(status=Status.QUEUED, progress=Progress().model_dump())
    connection.execute(queued.values(attempts=tasks.c.attempts - 1, lease_token=None))


def _held(lease: Lease) -> sa.ColumnElement[bool]:
    return (tasks.c.id == lease.task.id) & (tasks.c.lease_token == lease.token)


def _renewal(seconds: float, progress: Progress) -> dict[str, Any]:
    return {"lease_expires_at": now() + timedelta(seconds=seconds), "progress": progress.model_dump()}
