"""Drops old versions' weights and exemplar lists. Their reports stay, and so do the rows."""

import logging

import sqlalchemy as sa

from everlearn.core.errors import Unavailable
from everlearn.core.reports import Progress
from everlearn.core.wire.tasks import Status
from memory_store import audit, queue
from memory_store.database import end_if_frozen
from memory_store.models import find_model
from memory_store.store import Store
from memory_store.tables import exemplars, tasks, version_tasks, versions

log = logging.getLogger(__name__)


def prune(store: Store, lease: queue.Lease, keep: int) -> None:
    """Prunes all but the newest `keep` versions. The lease keeps other learners from the model's files."""
    store.database.apply(_mark, lease, keep)
    try:
        _delete_files(store, lease)
    except (Unavailable, OSError) as error:
        log.warning("pruned versions' files are left for the next task to delete: %s", error)


def _mark(connection: sa.Connection, lease: queue.Lease, keep: int) -> None:
    """Keeps the newest `keep`, and always the live version, its parent and those that wait for promotion."""
    end_if_frozen(connection, lease.seconds)
    if (model := find_model(connection, lease.task.model_id, lock=True)) is None:
        return
    query = sa.select(versions.c.number, versions.c.parent, tasks.c.status).join(tasks)
    unpruned = query.where(versions.c.model_id == model.id, ~versions.c.pruned)
    rows = connection.execute(unpruned.order_by(versions.c.number.desc())).all()
    spared = {model.live_version, *(row.parent for row in rows if row.number == model.live_version)}
    numbers = [row.number for row in rows[keep:] if row.number not in spared and row.status != Status.STAGED]
    if not numbers:
        return
    for table in (exemplars, version_tasks):
        connection.execute(sa.delete(table).where(table.c.model_id == model.id, table.c.version.in_(numbers)))
    marking = sa.update(versions).where(versions.c.model_id == model.id, versions.c.number.in_(numbers))
    connection.execute(marking.values(pruned=True))
    audit.record(connection, "prune", model.name, versions=sorted(numbers))


def _delete_files(store: Store, lease: queue.Lease) -> None:
    """Deletes pruned versions' files. A version lists its files until they are gone."""
    own = versions.c.model_id == lease.task.model_id
    query = sa.select(versions.c.number, versions.c.pruned, versions.c.files).where(own)
    with store.database.read() as connection:
        rows = connection.execute(query).all()
    shared = {checksum for row in rows if not row.pruned for checksum in row.files.values()}
    for row in (row for row in rows if row.pruned and row.files):
        if not store.database.apply(queue.renew, lease, Progress(stage="pruning")):
            return
        unshared = {name: checksum for name, checksum in row.files.items() if checksum not in shared}
        store.artifacts.delete(lease.task.model_id, unshared)
        with store.database.write() as connection:
            connection.execute(sa.update(versions).where(own, versions.c.number == row.number), {"files": {}})
