"""Reads out the rows that a model uses, in short transactions, so that a slow reader holds nothing up."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import NotFound, unknown
from everlearn.core.priority import yield_to_requests
from memory_store.database import Database, chunks
from memory_store.examples import ROWS, is_in_use, to_row
from memory_store.overruling import completed, may_have_rivals, overruled
from memory_store.records import Model
from memory_store.references import superseded_ids
from memory_store.tables import examples, task_examples
from memory_store.versions import domains_in_use, tasks_in_use

_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class RowsInUse:
    """The rows that were in use at one moment. One that is forgotten after it is not read."""

    database: Database
    ids: list[int]
    completions: dict[int, dict[str, Any]]  # the rows that say more than is stored, with those they overrule

    def batches(self) -> Iterator[list[dict[str, Any]]]:
        query = sa.select(examples.c.id, examples.c.content)
        for chunk in chunks(self.ids, _ROWS_AT_ONCE):
            with self.database.read() as connection:
                stored = dict(connection.execute(query.where(examples.c.id.in_(chunk))).all())
            yield [self.completions.get(one) or json.loads(stored[one]) for one in chunk if one in stored]

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for batch in self.batches() for row in batch)


def rows_in_use(database: Database, model: Model, task: str | None, by_label: bool) -> RowsInUse:
    """Finds the live version's rows and the taught ones, or those of one task's name or id, oldest first."""
    is_used = examples.c.taught_at.is_not(None) | is_in_use(model.id, model.live_version)
    is_used &= examples.c.model_id == model.id
    with database.read() as connection:
        query = sa.select(examples.c.id).where(is_used)
        if task is not None:
            of_task = task_examples.c.task_id.in_(_task_ids(connection, model, task))
            query = query.where(examples.c.id.in_(sa.select(task_examples.c.example_id).where(of_task)))
        ids = connection.scalars(query.order_by(*[examples.c.label] * by_label, examples.c.id)).all()
        found = connection.execute(ROWS.where(is_used, may_have_rivals(model.id)))
        rivals = [to_row(model.kind, *row) for row in yield_to_requests(found)]
        task_ids = set(connection.scalars(tasks_in_use(model.id, model.live_version)))
        out = overruled(connection, model.kind, rivals, task_ids)
        unused = out.keys() | superseded_ids(connection, model, model.live_version)
    completions = {one: row.example.to_json() for one, row in completed(model.kind, rivals, out).items()}
    return RowsInUse(database, [one for one in ids if one not in unused], completions)


def _task_ids(connection: sa.Connection, model: Model, task: str) -> list[int]:
    domains = domains_in_use(connection, model.id, model.live_version)
    by_id = {str(one): [one] for ids in domains.values() for one in ids}
    by_any_case = {name.casefold(): ids for name, ids in domains.items()}
    if ids := domains.get(task) or by_any_case.get(task.casefold()) or by_id.get(task):
        return ids
    raise NotFound(f"in the live version of {model.name!r}: {unknown('task', task, domains)}")
