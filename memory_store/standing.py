"""Tells whether a published task is still in use, and if not, why."""

from collections.abc import Sequence

import sqlalchemy as sa

from everlearn.core.wire.tasks import Mode, Standing, Status
from memory_store.models import find_model
from memory_store.records import Task
from memory_store.tables import tasks, versions
from memory_store.versions import lineage, tasks_in_use


def standings(connection: sa.Connection, found: Sequence[Task]) -> dict[int, Standing]:
    """Gives the standing of each of these tasks that is published, by its id."""
    published = [task for task in found if task.status is Status.PUBLISHED]
    result = {}
    for model in filter(None, [find_model(connection, one) for one in {task.model_id for task in published}]):
        learned = set(lineage(connection, model.id, model.live_version, versions.c.task_id))
        in_use = set(connection.scalars(tasks_in_use(model.id, model.live_version)))
        own = sa.select(tasks.c.id).where(tasks.c.model_id == model.id)
        retired = set(connection.scalars(own.where(tasks.c.retired)))
        for task in (task for task in published if task.model_id == model.id):
            if task.id in retired:
                result[task.id] = Standing.RETIRED
            elif task.id not in learned:
                result[task.id] = Standing.ROLLED_BACK
            elif task.id in in_use or task.mode is Mode.RETRAIN:
                result[task.id] = Standing.IN_USE
            else:
                result[task.id] = Standing.REPLACED
    return result
