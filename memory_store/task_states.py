"""Tells cheaply which of many tasks have changed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from memory_store.database import chunks
from memory_store.tables import tasks


class TaskState(NamedTuple):
    """All of a task that can change before it ends."""

    status: str
    progress: dict[str, Any]
    row_counts: dict[str, Any]


def task_states(connection: sa.Connection, ids: Sequence[int]) -> dict[int, TaskState]:
    query = sa.select(tasks.c.id, tasks.c.status, tasks.c.progress, tasks.c.row_counts)
    rows = (row for chunk in chunks(ids) for row in connection.execute(query.where(tasks.c.id.in_(chunk))))
    return {task_id: TaskState(*state) for task_id, *state in rows}
