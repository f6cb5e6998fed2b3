"""Tasks as an operator sees them: listed, cancelled and retired."""

from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import Conflict, NotFound, unknown
from everlearn.core.examples import Kind
from everlearn.core.reports import Progress, Report, RowCounts
from everlearn.core.wire.tasks import UNFINISHED, Mode, Status
from memory_store import audit
from memory_store.database import MAX_ID, in_utc, now
from memory_store.models import find_model, get_model, log_memory_change
from memory_store.records import Model, Task
from memory_store.tables import models, tasks, versions
from memory_store.versions import domains_in_use, find_version


def submit_retraining(connection: sa.Connection, model: Model, options: dict[str, Any], stage: bool) -> Task:
    if not domains_in_use(connection, model.id, model.live_version):
        raise Conflict(f"{model.name!r} has no rows in use to retrain on")
    return get_task(connection, insert_task(connection, model, "retrain", Mode.RETRAIN, options, stage))


def check_backbone(connection: sa.Connection, model: Model, options: dict[str, Any]) -> None:
    live = find_version(connection, model.id, model.live_version)
    for name, value in options.items():
        if live and name.endswith("backbone") and value != live.options[name]:
            raise Conflict(
                f"the {name} of {model.name!r} is {live.options[name]!r}; retrain it to change that"
            )


def get_task(connection: sa.Connection, task_id: int) -> Task:
    row = connection.execute(_TASKS.where(tasks.c.id == task_id)).first() if 0 < task_id <= MAX_ID else None
    if row is None:
        raise NotFound(f"there is no task {task_id}")
    return _task(row)


def list_tasks(connection: sa.Connection, model: str | None, before: int | None, limit: int) -> list[Task]:
    """Newest first."""
    query = _TASKS.order_by(tasks.c.id.desc()).limit(limit)
    if model is not None:
        found = find_model(connection, model)
        query = query.where(tasks.c.model_id == found.id if found else sa.false())
    if before is not None:
        query = query.where(tasks.c.id < before)
    return [_task(row) for row in connection.execute(query)]


def count_by_status(connection: sa.Connection) -> dict[str, int]:
    query = sa.select(tasks.c.status, sa.func.count()).group_by(tasks.c.status)
    return {row[0]: row[1] for row in connection.execute(query)}


def cancel(connection: sa.Connection, task_id: int) -> Task:
    """Taking the lease away both stops the learner and bars it from publishing."""
    model = get_task(connection, task_id).model
    if finish(connection, tasks.c.id == task_id, Status.CANCELLED):
        audit.record(connection, "cancel", model, task=task_id)
    task = get_task(connection, task_id)
    if task.status is not Status.CANCELLED:
        raise Conflict(f"task {task_id} has already ended as {task.status}")
    return task


def retire(connection: sa.Connection, model_name: str, task_name: str) -> None:
    """Takes a name's rows out of use in every version, and cancels its tasks that have not ended."""
    model = get_model(connection, model_name, lock=True)
    standing = (tasks.c.model_id == model.id) & ~tasks.c.retired & (tasks.c.mode != Mode.RETRAIN)
    names = connection.scalars(sa.select(tasks.c.name).where(standing).distinct()).all()
    if task_name not in names:
        raise NotFound(unknown("domain", task_name, names))
    named = standing & (tasks.c.name == task_name)
    finish(connection, named, Status.CANCELLED)
    connection.execute(sa.update(tasks).where(named).values(retired=True))
    log_memory_change(connection, model, [None])
    audit.record(connection, "retire", model.name, name=task_name)


def finish(
    connection: sa.Connection, which: sa.ColumnElement[bool], status: Status, error: str | None = None
) -> bool:
    """Ends the tasks that have not ended yet. False if there was none."""
    progress = Progress(stage=status, fraction=0.0 if status in (Status.FAILED, Status.CANCELLED) else 1.0)
    ended = sa.update(tasks).where(which, tasks.c.status.in_(UNFINISHED))
    ended = ended.values(
        status=status, error=error and error.replace("\0", ""), progress=progress.model_dump()
    )
    return connection.execute(ended.values(finished_at=now(), lease_token=None)).rowcount > 0


def is_abandoned_upload() -> sa.ColumnElement[bool]:
    """A queued task is under a lease only while its rows are being stored."""
    is_storing = (tasks.c.status == Status.QUEUED) & tasks.c.lease_token.is_not(None)
    return is_storing & (tasks.c.lease_expires_at < now())


def fail_uploads(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """Ends tasks whose rows are not all stored, and frees their idempotency keys for a retry."""
    found = sa.select(tasks.c.id).where(which).with_for_update(skip_locked=True)
    if ids := connection.scalars(found).all():
        connection.execute(sa.update(tasks).where(tasks.c.id.in_(ids)).values(idempotency_key=None))
        error = "its upload was cut short before all rows were stored; send it again"
        finish(connection, tasks.c.id.in_(ids), Status.FAILED, error)


def update_task(connection: sa.Connection, task_id: int, **values: Any) -> None:
    connection.execute(sa.update(tasks).where(tasks.c.id == task_id).values(**values))


def insert_task(
    connection: sa.Connection,
    model: Model,
    name: str,
    mode: Mode,
    options: dict[str, Any],
    stage: bool,
    **further: Any,
) -> int:
    statement = sa.insert(tasks).values(
        model_id=model.id,
        name=name,
        mode=mode,
        options=options,
        status=Status.QUEUED,
        progress=Progress().model_dump(),
        row_counts=RowCounts().model_dump(),
        retired=False,
        stage=stage,
        attempts=0,
        created_at=now(),
        **further,
    )
    task_id: int = connection.execute(statement.returning(tasks.c.id)).scalar_one()
    audit.record(connection, {Mode.ADD: "upload"}.get(mode, mode), model.name, task=task_id, name=name)
    return task_id


_TASKS = (
    sa.select(tasks, models.c.name.label("model"), models.c.kind, versions.c.number, versions.c.report)
    .join_from(tasks, models)
    .outerjoin(versions, versions.c.task_id == tasks.c.id)
)


def _task(row: sa.Row[*tuple[Any, ...]]) -> Task:
    return Task(
        id=row.id,
        name=row.name,
        model_id=row.model_id,
        model=row.model,
        kind=Kind(row.kind),
        mode=Mode(row.mode),
        options=row.options,
        stage=row.stage,
        status=Status(row.status),
        progress=Progress.model_validate(row.progress),
        rows=RowCounts.model_validate(row.row_counts),
        version=row.number,
        report=Report.model_validate(row.report) if row.report else None,
        error=row.error,
        created_at=in_utc(row.created_at),
        finished_at=in_utc(row.finished_at) if row.finished_at else None,
    )
