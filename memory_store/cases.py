"""Must-pass cases: stored examples that a new version has to get right before it goes live."""

from collections.abc import Sequence

import sqlalchemy as sa

from everlearn.core.entries import Entry
from everlearn.core.errors import NotFound
from everlearn.core.examples import Example, Kind, Row
from everlearn.kinds import DEFAULT_MODELS
from memory_store import audit
from memory_store.database import MAX_ID, chunks
from memory_store.examples import ROWS, find_or_insert, to_row
from memory_store.models import get_model, lock_or_create_model
from memory_store.queue import restart_running
from memory_store.records import Model
from memory_store.tables import examples, task_examples


def add_cases(connection: sa.Connection, name: str, kind: Kind, entries: Sequence[Entry]) -> list[int]:
    """Marks rows as cases. A new row is held out, so that no later upload trains on it."""
    if name not in DEFAULT_MODELS:
        get_model(connection, name)  # a misspelt name would leave the real model unguarded
    model = lock_or_create_model(connection, name, kind)
    restart_running(connection, model.id)
    added = find_or_insert(connection, model.id, entries, hold_out=True)
    for chunk in chunks(added):
        connection.execute(sa.update(examples).where(examples.c.id.in_(chunk)).values(must_pass=True))
    audit.record(connection, "add_cases", name, ids=added)
    return added


def list_cases(connection: sa.Connection, model: Model) -> list[Row[Example]]:
    query = ROWS.where(examples.c.model_id == model.id, examples.c.must_pass).order_by(examples.c.id)
    return [to_row(model.kind, *row) for row in connection.execute(query)]


def remove_case(connection: sa.Connection, name: str, example_id: int) -> None:
    """Unmarks a case, and deletes its row unless a task brought it or it was taught."""
    model = get_model(connection, name, lock=True)
    case = (examples.c.id == min(example_id, MAX_ID)) & (examples.c.model_id == model.id)
    unmarking = sa.update(examples).where(case, examples.c.must_pass).values(must_pass=False)
    if not connection.execute(unmarking).rowcount:
        raise NotFound(f"{name!r} has no case {example_id}")
    is_brought = sa.exists().where(task_examples.c.example_id == examples.c.id)
    connection.execute(sa.delete(examples).where(case, examples.c.taught_at.is_(None), ~is_brought))
    audit.record(connection, "remove_case", name, id=example_id)
