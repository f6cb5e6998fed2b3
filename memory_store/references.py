"""Which of a model's references, such as its passages and FAQ entries, are in use."""

from collections import defaultdict

import sqlalchemy as sa

from everlearn.kinds import KINDS
from memory_store.examples import is_in_use, to_row
from memory_store.memory import memory_query
from memory_store.records import Model
from memory_store.tables import examples, exemplars


def ids_by_task_name(connection: sa.Connection, model: Model, version: int) -> dict[str, set[int]]:
    """Gives the ids of a version's exemplars, under each name that they were uploaded with."""
    query = sa.select(exemplars.c.domain, exemplars.c.example_id)
    found = defaultdict(set)
    for name, row_id in connection.execute(
        query.where(exemplars.c.model_id == model.id, exemplars.c.version == version)
    ):
        found[name].add(row_id)
    return dict(found)


def superseded_ids(connection: sa.Connection, model: Model, version: int) -> set[int]:
    """Finds the references that were taught or that the version's tasks brought, and are out of use."""
    spec = KINDS[model.kind]
    if not spec.other_forms:
        return set()
    rows = [to_row(model.kind, *row) for row in connection.execute(memory_query(model, version))]
    return {*spec.superseded(rows), *dropped_ids(connection, model, version)}


def dropped_ids(connection: sa.Connection, model: Model, version: int) -> set[int]:
    """Finds those that a later upload took out of use. One that a taught row supersedes can come back."""
    spec = KINDS[model.kind]
    if not spec.other_forms:
        return set()
    in_memory = memory_query(model, version)
    brought = in_memory.with_only_columns(examples.c.id).order_by(None)
    dropped = sa.select(*in_memory.selected_columns).where(
        examples.c.model_id == model.id,
        is_in_use(model.id, version),
        examples.c.id.not_in(brought.correlate(None)),
    )
    left = (to_row(model.kind, *row) for row in connection.execute(dropped))
    return {row.id for row in left if spec.is_reference(row.example)}
