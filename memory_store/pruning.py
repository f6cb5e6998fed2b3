"""Drops old versions' weights and exemplar lists. Their reports stay, and so do the rows."""

import sqlalchemy as sa

from memory_store import audit
from memory_store.database import end_if_frozen
from memory_store.models import find_model
from memory_store.records import Status
from memory_store.store import Store
from memory_store.tables import exemplars, tasks, version_tasks, versions

_FROZEN_SECONDS = 5.0


def prune(store: Store, model_id: int, keep: int) -> None:
    """Keeps the newest `keep`, and always the live version, its parent and those that wait for promotion."""
    with store.database.write() as connection:
        end_if_frozen(connection, _FROZEN_SECONDS)
        if (model := find_model(connection, model_id, lock=True)) is None:
            return
        query = sa.select(versions.c.number, versions.c.parent, versions.c.files, tasks.c.status).join(tasks)
        standing = query.where(versions.c.model_id == model_id, ~versions.c.pruned)
        rows = connection.execute(standing.order_by(versions.c.number.desc())).all()
        spared = {model.live_version, *(row.parent for row in rows if row.number == model.live_version)}
        doomed = [row for row in rows[keep:] if row.number not in spared and row.status != Status.STAGED]
        if not (numbers := [row.number for row in doomed]):
            return
        for table in (exemplars, version_tasks):
            connection.execute(
                sa.delete(table).where(table.c.model_id == model_id, table.c.version.in_(numbers))
            )
        marking = sa.update(versions).where(versions.c.model_id == model_id, versions.c.number.in_(numbers))
        connection.execute(marking.values(pruned=True))
        audit.record(connection, "prune", model.name, versions=sorted(numbers))
    shared = {checksum for row in rows if row.number not in numbers for checksum in row.files.values()}
    for row in doomed:
        store.artifacts.delete(model_id, {name: one for name, one in row.files.items() if one not in shared})
