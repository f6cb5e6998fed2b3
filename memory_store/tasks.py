"""Tasks as an operator sees them: submitted, listed, cancelled and retired."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from everlearn.errors import Conflict, InvalidInput, NotFound, unknown
from everlearn.examples import Kind
from everlearn.reading.upload import Upload
from everlearn.reports import Progress, Report, RowCounts
from memory_store import audit
from memory_store.database import MAX_ID, in_utc, now
from memory_store.examples import store_rows
from memory_store.models import find_model, get_model, lock_or_create_model, log_memory_change
from memory_store.records import UNFINISHED, Mode, Model, Status, Task
from memory_store.tables import models, tasks, versions
from memory_store.versions import domains_in_use, find_version


@dataclass(frozen=True)
class Submission:
    name: str
    model: str
    mode: Mode
    options: dict[str, Any]
    upload: Upload
    idempotency_key: str | None = None
    stage: bool = False

    def fingerprint(self) -> str:
        digest = hashlib.sha256(
            json.dumps([self.name, self.model, self.mode, self.options], sort_keys=True).encode()
        )
        for entry in self.upload.entries:
            digest.update(entry.digest.encode())
        return digest.hexdigest()


def submit(connection: sa.Connection, submission: Submission) -> Task:
    upload, key = submission.upload, submission.idempotency_key
    model = lock_or_create_model(connection, submission.model, upload.kind)
    fingerprint = submission.fingerprint() if key else None
    if key and (
        earlier := connection.execute(sa.select(tasks).where(tasks.c.idempotency_key == key)).first()
    ):
        if earlier.fingerprint != fingerprint:
            raise InvalidInput(
                f"this Idempotency-Key was used for task {earlier.id}, which is another upload"
            )
        return get_task(connection, earlier.id)
    check_backbone(connection, model, submission.options)

    try:
        task_id = _insert(
            connection,
            model,
            submission.name,
            submission.mode,
            submission.options,
            submission.stage,
            key,
            fingerprint,
        )
    except sa.exc.IntegrityError:
        raise InvalidInput("this Idempotency-Key was used for an upload to another model") from None
    held = store_rows(connection, model, task_id, upload.entries)
    counts = upload.counts()
    counts.accepted -= held
    counts.duplicates += held
    update_task(connection, task_id, row_counts=counts.model_dump())
    return get_task(connection, task_id)


def submit_split(connection: sa.Connection, whole: Submission) -> list[Task]:
    """A task for each domain. No header can hold a line break, so the later tasks' keys are nobody else's."""
    key, parts = whole.idempotency_key, whole.upload.split(whole.name)
    keys = [key, *(key and f"{key}\n{number}" for number in range(1, len(parts)))]
    return [
        submit(connection, replace(whole, name=name, upload=upload, idempotency_key=own_key))
        for own_key, (name, upload) in zip(keys, parts.items(), strict=True)
    ]


def submit_retraining(connection: sa.Connection, model: Model, options: dict[str, Any], stage: bool) -> Task:
    if not domains_in_use(connection, model.id, model.live_version):
        raise Conflict(f"{model.name!r} has no rows in use to retrain on")
    return get_task(connection, _insert(connection, model, "retrain", Mode.RETRAIN, options, stage))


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


def update_task(connection: sa.Connection, task_id: int, **values: Any) -> None:
    connection.execute(sa.update(tasks).where(tasks.c.id == task_id).values(**values))


def _insert(
    connection: sa.Connection,
    model: Model,
    name: str,
    mode: Mode,
    options: dict[str, Any],
    stage: bool,
    idempotency_key: str | None = None,
    fingerprint: str | None = None,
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
        idempotency_key=idempotency_key,
        fingerprint=fingerprint,
        attempts=0,
        created_at=now(),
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
