"""Reads the end of a memory's log of changes."""

from itertools import groupby

import sqlalchemy as sa

from memory_store.tables import memory_changes

_SMALL_CHANGE = 4  # rows


def ids_of_small_changes(connection: sa.Connection, model_id: int, revisions: range) -> set[int]:
    """Gives the rows that these revisions changed, from the last one back to the first that changed many."""
    log = memory_changes.c
    query = sa.select(log.revision, log.example_id).where(log.model_id == model_id)
    query = query.where(log.revision >= revisions.start, log.revision < revisions.stop)
    newest = connection.execute(query.order_by(log.revision.desc()).limit(_SMALL_CHANGE * len(revisions) + 1))
    found: set[int] = set()
    for _, changes in groupby(newest.all(), lambda change: change.revision):
        ids = [change.example_id for change in changes]
        if len(ids) > _SMALL_CHANGE or None in ids:
            break
        found.update(ids)
    return found
