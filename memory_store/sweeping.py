"""Deletes what killed or failed work has left: files that no version holds, and uploads that were cut short.

Another database's weights may be in the same place, so a file goes only if this one can account for it.
"""

import logging
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from everlearn.core.errors import DatabaseUnavailable, Unavailable
from everlearn.core.wire.tasks import Status
from memory_store.artifacts import folder_of, key_of
from memory_store.database import Database, in_utc, now
from memory_store.models import find_model
from memory_store.store import Store
from memory_store.tables import examples, task_examples, tasks, unswept, versions
from memory_store.tasks import CUT_SHORT, fail_uploads, is_abandoned_upload

log = logging.getLogger(__name__)

_WEIGHTS = re.compile(r"model-\d+/[0-9a-f]{64}(\.\w+)?")
_CLOCK_STEP = timedelta(seconds=2)  # S3 and some file systems round a file's time down
_WATCHED_FOR = timedelta(hours=1)  # a learner whose task was taken away may still be writing
_ROWS_AT_ONCE = 1_000


def sweep_folders(store: Store) -> None:
    """Sweeps the folder of each model that has lately had a task, or was deleted."""
    with store.database.read() as connection:
        marks = connection.execute(sa.select(unswept, unswept.c.since < now() - _WATCHED_FOR)).all()
    for model_id, since, is_old in marks:
        if sweep_folder(store, model_id) and is_old:
            with store.database.write() as connection:
                same_mark = (unswept.c.model_id == model_id) & (unswept.c.since <= since)
                connection.execute(sa.delete(unswept).where(same_mark))


def sweep_folder(store: Store, model_id: int, lease_token: str = "") -> bool:
    """Deletes a model's files that no version holds. False if some may be left for the next time.

    It stands back from a running task, unless the caller holds that task's lease.
    """
    try:
        return _sweep_folder(store, model_id, lease_token)
    except DatabaseUnavailable:
        raise
    except Unavailable as error:
        log.warning("unused files are left for the next sweep: %s", error)
        return False


def sweep_uploads(database: Database) -> None:
    """Deletes the rows that only an upload which was cut short has brought, in short transactions."""
    has_rows = sa.exists().where(task_examples.c.task_id == tasks.c.id)
    cut_short = sa.select(tasks.c.id, tasks.c.model_id).where(tasks.c.status == Status.FAILED)
    with database.read() as connection:
        is_any_abandoned = connection.scalar(sa.select(sa.exists().where(is_abandoned_upload())))
    if is_any_abandoned:
        database.apply(fail_uploads, is_abandoned_upload())
    with database.read() as connection:
        found = connection.execute(cut_short.where(tasks.c.error == CUT_SHORT, has_rows)).all()
    for task_id, model_id in found:
        while database.apply(_drop_some_rows, model_id, task_id):
            database.let_others_write()


def _sweep_folder(store: Store, model_id: int, lease_token: str) -> bool:
    backend = store.artifacts.backend
    # In a write, which waits for an import: that may bring a model with this id.
    if store.database.apply(find_model, model_id) is None:
        store.artifacts.delete_model(model_id)
        return True
    query = sa.select(versions.c.number, versions.c.files).where(versions.c.model_id == model_id)
    with store.database.read() as connection:
        pruned = {
            row.number: row.files for row in connection.execute(query.where(versions.c.pruned)) if row.files
        }
        periods = _periods_of_tasks(connection, model_id)
    found = {key for key, at in backend.keys(folder_of(model_id)) if _is_a_tasks_file(key, at, periods)}
    found |= {key_of(model_id, *file) for files in pruned.values() for file in files.items()}
    while True:
        with store.database.read() as connection:  # before each deletion, since a new task may write any key
            held = _held_keys(connection, model_id, lease_token)
        if held is None:
            return False
        found -= held
        if not found:
            break
        backend.delete(found.pop())
    if pruned:  # a pruned version lists its files until they are gone
        emptying = sa.update(versions).where(
            versions.c.model_id == model_id, versions.c.number.in_(list(pruned))
        )
        with store.database.write() as connection:
            connection.execute(emptying, {"files": {}})
    return True


def _periods_of_tasks(connection: sa.Connection, model_id: int) -> list[tuple[datetime, datetime]]:
    """Gives the times in which the model's tasks can have written files."""
    query = sa.select(tasks.c.created_at, tasks.c.finished_at).where(tasks.c.model_id == model_id)
    return [
        (in_utc(start) - _CLOCK_STEP, in_utc(end or now()) + _WATCHED_FOR)
        for start, end in connection.execute(query)
    ]


def _is_a_tasks_file(key: str, written_at: datetime, periods: Sequence[tuple[datetime, datetime]]) -> bool:
    is_timely = any(start <= written_at <= end for start, end in periods)
    return key.endswith(".partial") or (is_timely and bool(_WEIGHTS.fullmatch(key)))


def _held_keys(connection: sa.Connection, model_id: int, lease_token: str) -> set[str] | None:
    """Gives the keys of the unpruned versions' files, or None while another's task runs."""
    is_running = (tasks.c.model_id == model_id) & (tasks.c.status == Status.RUNNING)
    if connection.scalar(sa.select(sa.exists().where(is_running, tasks.c.lease_token != lease_token))):
        return None
    unpruned = sa.select(versions.c.files).where(versions.c.model_id == model_id, ~versions.c.pruned)
    return {key_of(model_id, *file) for files in connection.scalars(unpruned) for file in files.items()}


def _drop_some_rows(connection: sa.Connection, model_id: int, task_id: int) -> bool:
    """Takes some rows from the task, and deletes those with no other use. True if more may be left."""
    find_model(connection, model_id, lock=True)
    own = task_examples.c.task_id == task_id
    ids = connection.scalars(sa.select(task_examples.c.example_id).where(own).limit(_ROWS_AT_ONCE)).all()
    connection.execute(sa.delete(task_examples).where(own, task_examples.c.example_id.in_(ids)))
    is_brought = sa.exists().where(task_examples.c.example_id == examples.c.id)
    is_unused = examples.c.taught_at.is_(None) & ~examples.c.must_pass & ~is_brought
    connection.execute(sa.delete(examples).where(examples.c.id.in_(ids), is_unused))
    return len(ids) == _ROWS_AT_ONCE
