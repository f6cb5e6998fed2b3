"""Marks old versions as pruned, and drops their exemplar lists. Their reports stay, and so do the rows.

`sweeping.py` then deletes their files.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from everlearn.core.wire.tasks import Mode, Status
from memory_store import audit
from memory_store.models import find_model, mark_unswept
from memory_store.records import Model
from memory_store.tables import erasures, exemplars, tasks, version_tasks, versions


def prune_old(connection: sa.Connection, model_id: int, keep: int) -> None:
    """Keeps the newest `keep`, and always the live version, its parent and those that wait for promotion."""
    if (model := find_model(connection, model_id, lock=True)) is None:
        return
    query = sa.select(versions.c.number, versions.c.parent, tasks.c.status).join(tasks)
    unpruned = query.where(versions.c.model_id == model.id, ~versions.c.pruned)
    rows = connection.execute(unpruned.order_by(versions.c.number.desc())).all()
    spared = {model.live_version, *(row.parent for row in rows if row.number == model.live_version)}
    numbers = [row.number for row in rows[keep:] if row.number not in spared and row.status != Status.STAGED]
    _prune(connection, model, numbers)


def prune_trained_before(connection: sa.Connection, locked: Model, task_id: int | None) -> None:
    """Prunes each version whose weights go back to before this task, or with None all of them."""
    origins = _origins(connection, locked.id)
    numbers = [number for number, origin in origins.items() if task_id is None or origin < task_id]
    makers = sa.select(versions.c.task_id).where(
        versions.c.model_id == locked.id, versions.c.number.in_(numbers)
    )
    staged = sa.update(tasks).where(tasks.c.id.in_(makers), tasks.c.status == Status.STAGED)
    error = "its version was purged, since it may have learned forgotten rows; upload it again"
    connection.execute(staged.values(status=Status.CANCELLED, error=error))
    _prune(connection, locked, numbers)


def _prune(connection: sa.Connection, locked: Model, numbers: Sequence[int]) -> None:
    if numbers:
        _mark(connection, locked, numbers)
    _drop_erasures(connection, locked)


def _mark(connection: sa.Connection, locked: Model, numbers: Sequence[int]) -> None:
    for table in (exemplars, version_tasks):
        connection.execute(
            sa.delete(table).where(table.c.model_id == locked.id, table.c.version.in_(numbers))
        )
    marking = sa.update(versions).where(versions.c.model_id == locked.id, versions.c.number.in_(numbers))
    connection.execute(marking.values(pruned=True))
    mark_unswept(connection, locked.id)
    audit.record(connection, "prune", locked.name, versions=sorted(numbers))


def _drop_erasures(connection: sa.Connection, locked: Model) -> None:
    """Deletes the records of forgotten rows that no weights can hold any more."""
    running = sa.select(tasks.c.id).where(tasks.c.model_id == locked.id, tasks.c.status == Status.RUNNING)
    origins = [*_origins(connection, locked.id).values(), *connection.scalars(running)]
    is_past = erasures.c.last_task < min(origins) if origins else sa.true()
    connection.execute(sa.delete(erasures).where(erasures.c.model_id == locked.id, is_past))


def _origins(connection: sa.Connection, model_id: int) -> dict[int, int]:
    """Gives, for each unpruned version, the task that last started its weights from the bare backbone."""
    query = sa.select(versions.c.number, versions.c.parent, versions.c.pruned, tasks.c.id, tasks.c.mode).join(
        tasks
    )
    rows = connection.execute(query.where(versions.c.model_id == model_id).order_by(versions.c.number)).all()
    origins: dict[int, int] = {}
    for row in rows:
        origins[row.number] = row.id if row.mode == Mode.RETRAIN or not row.parent else origins[row.parent]
    return {row.number: origins[row.number] for row in rows if not row.pruned}
