"""Which weights were trained on rows that are now forgotten, and the retraining that gets rid of them."""

from collections.abc import Sequence

import sqlalchemy as sa

from everlearn.core.wire.tasks import UNFINISHED, Status
from everlearn.kinds import KINDS
from memory_store import audit
from memory_store.database import chunks
from memory_store.examples import count_training_rows
from memory_store.models import update_model
from memory_store.pruning import prune_trained_before
from memory_store.queue import restart_running
from memory_store.records import Model
from memory_store.tables import erasures, examples, task_examples, tasks, versions
from memory_store.tasks import submit_retraining
from memory_store.versions import tasks_in_use


def trained_among(connection: sa.Connection, model: Model, ids: Sequence[int]) -> set[int]:
    """Finds the rows that a stored version or a running task may have been trained on."""
    kept = sa.select(versions.c.task_id, versions.c.last_example).where(versions.c.model_id == model.id)
    newest = connection.execute(kept.where(~versions.c.pruned).order_by(versions.c.number.desc())).first()
    is_running = (tasks.c.model_id == model.id) & (tasks.c.status == Status.RUNNING)
    running = connection.scalar(sa.select(tasks.c.id).where(is_running))
    last_task = running or (newest.task_id if newest else None)
    if last_task is None:
        return set()
    learned = _started(model).where(tasks.c.id <= last_task)
    was_read: sa.ColumnElement[bool] = sa.exists().where(
        task_examples.c.example_id == examples.c.id, task_examples.c.task_id.in_(learned)
    )
    if KINDS[model.kind].trains_on_taught:
        last_example = newest.last_example if newest and not running else None
        was_there = sa.true() if last_example is None else examples.c.id <= last_example
        was_read |= examples.c.taught_at.is_not(None) & was_there
    query = sa.select(examples.c.id).where(was_read)
    return {one for chunk in chunks(ids) for one in connection.scalars(query.where(examples.c.id.in_(chunk)))}


def record_erasure(
    connection: sa.Connection, locked: Model, phrase_hash: int | None, fingerprints: Sequence[str]
) -> None:
    """Notes that the model's weights so far may hold rows which are being forgotten."""
    last_task = connection.scalar(_started(locked).order_by(tasks.c.id.desc()).limit(1))
    entry = {"last_task": last_task, "phrase_hash": phrase_hash, "fingerprints": fingerprints}
    connection.execute(sa.insert(erasures).values(model_id=locked.id, **entry))


def holds_forgotten(connection: sa.Connection, model: Model, phrase_hash: int | None = None) -> bool:
    """Tells whether stored weights were trained on forgotten rows: on any, or on those of one phrase."""
    of_phrase = sa.true() if phrase_hash is None else erasures.c.phrase_hash == phrase_hash
    return bool(connection.scalar(sa.select(sa.exists().where(erasures.c.model_id == model.id, of_phrase))))


def fingerprints_since(connection: sa.Connection, model_id: int, after: int) -> dict[int, list[str]]:
    """Gives the fingerprints of the erasures with higher ids, by id."""
    query = sa.select(erasures.c.id, erasures.c.fingerprints).where(erasures.c.model_id == model_id)
    return {row.id: row.fingerprints for row in connection.execute(query.where(erasures.c.id > after))}


def purge(connection: sa.Connection, locked: Model, stage: bool) -> int | None:
    """Queues a retraining that prunes all older weights, and gives its id.

    With no row left to retrain on, the model goes back to version 0 at once, and this gives None.
    """
    own = sa.select(tasks.c.id).where(tasks.c.model_id == locked.id)
    in_use = connection.scalars(tasks_in_use(locked.id, locked.live_version)).all()
    if count_training_rows(connection, in_use):
        last_read = sa.select(sa.func.max(erasures.c.last_task)).where(erasures.c.model_id == locked.id)
        is_enough = (
            tasks.c.purge & tasks.c.status.in_(UNFINISHED) & (tasks.c.id > last_read.scalar_subquery())
        )
        waiting = connection.scalar(own.where(is_enough))
        return waiting or submit_retraining(connection, locked, {}, stage, purge=True).id
    restart_running(connection, locked.id)
    if locked.live_version:
        update_model(connection, locked.id, live_version=0)
        audit.record(connection, "rollback", locked.name, version=0, was=locked.live_version)
    prune_trained_before(connection, locked, None)
    return None


def _started(model: Model) -> sa.Select[int]:
    """Selects the tasks that have made a version, or are making one."""
    has_version = sa.exists().where(versions.c.task_id == tasks.c.id)
    return sa.select(tasks.c.id).where(
        tasks.c.model_id == model.id, has_version | (tasks.c.status == Status.RUNNING)
    )
