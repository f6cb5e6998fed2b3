"""Tasks as an operator sees them: listed, cancelled and retired."""

from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import Conflict, InvalidInput, NotFound, excerpt, unknown
from everlearn.core.reports import Progress, RowCounts
from everlearn.core.text import folded
from everlearn.core.wire.tasks import UNFINISHED, Mode, Status
from memory_store import audit, scope
from memory_store.citations import Citations
from memory_store.database import MAX_ID, newest_first, now
from memory_store.models import get_model, log_memory_change, of_model
from memory_store.records import Model, Task, from_row
from memory_store.tables import models, tasks, versions
from memory_store.versions import domains_in_use, find_version, tasks_in_use

CUT_SHORT = "its upload was cut short before all rows were stored; send it again"  # stored, and searched for


def submit_retraining(
    connection: sa.Connection, model: Model, options: dict[str, Any], stage: bool, purge: bool
) -> Task:
    if not domains_in_use(connection, model.id, model.live_version):
        raise Conflict(f"{model.name!r} has no rows in use to retrain on")
    task_id = insert_task(
        connection, model, "retrain", Mode.RETRAIN, options=options, stage=stage, purge=purge
    )
    return get_task(connection, task_id)


def check_backbone(connection: sa.Connection, model: Model, options: dict[str, Any]) -> None:
    """Refuses options that name another backbone than the live version's."""
    live = find_version(connection, model.id, model.live_version)
    for name, value in options.items():
        if live and name.endswith("backbone") and value != live.options[name]:
            raise Conflict(
                f"the {name} of {model.name!r} is {live.options[name]!r}; retrain it to change that"
            )


def name_to_replace(connection: sa.Connection, model: Model, name: str) -> str:
    """Finds the domain that a replacement means, in any letter case. A misspelt one would leave its rows."""
    is_live = tasks.c.id.in_(tasks_in_use(model.id, model.live_version).correlate(None))
    names = _domain_names(connection, model, is_live | tasks.c.status.in_([*UNFINISHED, Status.STAGED]))
    alike = [one for one in names if folded(one) == folded(name)]
    if name in names or not names:
        return name
    if len(alike) != 1:
        raise InvalidInput(
            f"{model.name!r} has no domain {excerpt(name)} to replace. Its domains are "
            f"{', '.join(map(repr, names))}. To add a new one, upload it without `replace`"
        )
    return alike[0]


def get_task(connection: sa.Connection, task_id: int) -> Task:
    query = _TASKS.where(tasks.c.id == task_id, scope.has_id(tasks.c.model_id))
    row = connection.execute(query).first() if 0 < task_id <= MAX_ID else None
    if row is None:
        raise NotFound(f"there is no task {task_id}")
    return _task(connection, row)


def list_tasks(connection: sa.Connection, model: str | None, before: int | None, limit: int) -> list[Task]:
    query = newest_first(
        _TASKS.where(of_model(connection, tasks.c.model_id, model)), tasks.c.id, before, limit
    )
    return [_task(connection, row) for row in connection.execute(query)]


def count_by_status(connection: sa.Connection) -> dict[str, int]:
    query = (
        sa.select(tasks.c.status, sa.func.count())
        .where(scope.has_id(tasks.c.model_id))
        .group_by(tasks.c.status)
    )
    return {row[0]: row[1] for row in connection.execute(query)}


def cancel(connection: sa.Connection, task_id: int) -> Task:
    """Ends a task, and takes its lease away, which stops its learner and bars it from publishing."""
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
    names = _domain_names(connection, model)
    if task_name not in names:
        raise NotFound(unknown("domain", task_name, names))
    named = _is_upload_of(model) & (tasks.c.name == task_name)
    finish(connection, named, Status.CANCELLED)
    connection.execute(sa.update(tasks).where(named).values(retired=True))
    log_memory_change(connection, model, [None])
    audit.record(connection, "retire", model.name, name=task_name)


def finish(
    connection: sa.Connection, which: sa.ColumnElement[bool], status: Status, error: str | None = None
) -> bool:
    """Ends the tasks that have not ended yet. False if there was none."""
    progress = Progress(stage=status, fraction=0.0 if status in (Status.FAILED, Status.CANCELLED) else 1.0)
    error = error and error.replace("\0", "")
    ending = sa.update(tasks).where(which, tasks.c.status.in_(UNFINISHED))
    ending = ending.values(status=status, error=error, progress=progress.model_dump())
    return connection.execute(ending.values(finished_at=now(), lease_token=None)).rowcount > 0


def is_abandoned_upload() -> sa.ColumnElement[bool]:
    """Makes a condition on `tasks`: the lease of the upload that was storing its rows has run out."""
    is_storing = (tasks.c.status == Status.QUEUED) & tasks.c.lease_token.is_not(None)
    return is_storing & (tasks.c.lease_expires_at < now())


def fail_uploads(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """Ends tasks whose rows are not all stored, and frees their idempotency keys for a retry."""
    found = sa.select(tasks.c.id).where(which).with_for_update(skip_locked=True)
    if ids := connection.scalars(found).all():
        connection.execute(sa.update(tasks).where(tasks.c.id.in_(ids)).values(idempotency_key=None))
        finish(connection, tasks.c.id.in_(ids), Status.FAILED, CUT_SHORT)


def insert_task(connection: sa.Connection, model: Model, name: str, mode: Mode, **columns: Any) -> int:
    statement = sa.insert(tasks).values(
        model_id=model.id,
        name=name,
        mode=mode,
        status=Status.QUEUED,
        progress=Progress().model_dump(),
        row_counts=RowCounts().model_dump(),
        retired=False,
        attempts=0,
        created_at=now(),
        **columns,
    )
    task_id: int = connection.execute(statement.returning(tasks.c.id)).scalar_one()
    audit.record(connection, "upload" if mode is Mode.ADD else mode, model.name, task=task_id, name=name)
    return task_id


def _is_upload_of(model: Model) -> sa.ColumnElement[bool]:
    return (tasks.c.model_id == model.id) & ~tasks.c.retired & (tasks.c.mode != Mode.RETRAIN)


def _domain_names(connection: sa.Connection, model: Model, *only: sa.ColumnElement[bool]) -> list[str]:
    return sorted(connection.scalars(sa.select(tasks.c.name).where(_is_upload_of(model), *only).distinct()))


_TASKS = (
    sa.select(tasks, models.c.name.label("model"), models.c.kind, versions.c.number, versions.c.report)
    .join_from(tasks, models)
    .outerjoin(versions, versions.c.task_id == tasks.c.id)
)


def _task(connection: sa.Connection, row: sa.Row[*tuple[Any, ...]]) -> Task:
    task = from_row(Task, row, rows=row.row_counts, version=row.number)
    if task.report is None:
        return task
    cited = Citations(connection, task.kind, task.id, task.report)
    return task.model_copy(update={"report": cited.report(), "error": task.error and cited.text(task.error)})
