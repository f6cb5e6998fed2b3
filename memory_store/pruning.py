"""Marks old versions as pruned, and drops their exemplar lists. Their reports stay, and so do the rows.

`sweeping.py` then deletes their files.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from everlearn.core.wire.tasks import Status
from memory_store import audit
from memory_store.models import find_model, mark_unswept
from memory_store.records import Model
from memory_store.tables import exemplars, tasks, version_tasks, versions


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


def _prune(connection: sa.Connection, locked: Model, numbers: Sequence[int]) -> None:
    if not numbers:
        return
    for table in (exemplars, version_tasks):
        connection.execute(
            sa.delete(table).where(table.c.model_id == locked.id, table.c.version.in_(numbers))
        )
    marking = sa.update(versions).where(versions.c.model_id == locked.id, versions.c.number.in_(numbers))
    connection.execute(marking.values(pruned=True))
    mark_unswept(connection, locked.id)
    audit.record(connection, "prune", locked.name, versions=sorted(numbers))
