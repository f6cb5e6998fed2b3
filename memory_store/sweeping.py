"""Deletes what killed or failed work has left: files that no version holds, and uploads that were cut short.

Another installation may use the same place, so a file goes only if this one alone claims or lists it.
"""

import logging
from collections.abc import Iterable, Mapping
from datetime import timedelta

import sqlalchemy as sa

from everlearn.core.errors import DatabaseUnavailable, Unavailable
from everlearn.core.wire.tasks import Status
from memory_store.artifacts import folder_of, key_of
from memory_store.artifacts.claims import claimants, own_token
from memory_store.database import Database, now
from memory_store.models import find_model
from memory_store.store import Store
from memory_store.tables import examples, task_examples, tasks, unswept, versions
from memory_store.tasks import CUT_SHORT, fail_uploads, is_abandoned_upload

log = logging.getLogger(__name__)

_WATCHED_FOR = timedelta(hours=1)  # a learner whose task was taken away may still be writing
_ROWS_AT_ONCE = 1_000


def sweep_folders(store: Store) -> None:
    """Sweeps the folder of each model that has lately had a task, or was deleted."""
    with store.database.read() as connection:
        query = sa.select(unswept.c.model_id, unswept.c.since, unswept.c.since < now() - _WATCHED_FOR)
        marks = connection.execute(query).all()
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
    # In a write, which waits for an import: that may bring a model with this id.
    token = store.database.apply(own_token)
    query = sa.select(versions.c.number, versions.c.files).where(versions.c.model_id == model_id)
    with store.database.read() as connection:
        pruned = {
            row.number: row.files for row in connection.execute(query.where(versions.c.pruned)) if row.files
        }
        deleted = connection.scalar(sa.select(unswept.c.files).where(unswept.c.model_id == model_id)) or []
        held = _held_keys(connection, model_id, lease_token)
    if held is None:
        return False
    stored = set(store.artifacts.backend.keys(folder_of(model_id)))
    claimed = {key for key, tokens in claimants(stored).items() if token in tokens}
    for key in (held & stored) - claimed:  # an import or release 0.1.0 wrote it
        store.artifacts.claim(key, token)
    found = claimed | (_keys_of(model_id, [*pruned.values(), *deleted]) & stored)
    found |= {key for key in stored if key.endswith(".partial")}  # whoever still writes one starts again
    while True:
        with store.database.read() as connection:  # before each deletion, since a new task may write any key
            held = _held_keys(connection, model_id, lease_token)
        if held is None:
            return False
        found -= held
        if not found:
            break
        store.artifacts.release(model_id, found.pop(), token)
    if pruned:  # a pruned version lists its files until they are gone
        emptying = sa.update(versions).where(
            versions.c.model_id == model_id, versions.c.number.in_(list(pruned))
        )
        with store.database.write() as connection:
            connection.execute(emptying, {"files": {}})
    return True


def _keys_of(model_id: int, of_versions: Iterable[Mapping[str, str]]) -> set[str]:
    return {key_of(model_id, *file) for files in of_versions for file in files.items()}


def _held_keys(connection: sa.Connection, model_id: int, lease_token: str) -> set[str] | None:
    """Gives the keys of the unpruned versions' files, or None while another's task runs."""
    is_running = (tasks.c.model_id == model_id) & (tasks.c.status == Status.RUNNING)
    if connection.scalar(sa.select(sa.exists().where(is_running, tasks.c.lease_token != lease_token))):
        return None
    unpruned = sa.select(versions.c.files).where(versions.c.model_id == model_id, ~versions.c.pruned)
    return _keys_of(model_id, connection.scalars(unpruned))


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
