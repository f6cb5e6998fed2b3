"""Undoes a review action: its requests return to the queue, and what it taught is taken back.

An entry holds users' text. So it is kept only on request, for minutes, and any erasure drops its model's.
"""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

import sqlalchemy as sa

from everlearn.core.entries import text_hash
from everlearn.core.errors import Conflict, NotFound
from everlearn.core.text import folded
from everlearn.core.wire.memory import Changed
from memory_store import audit, review, scope
from memory_store.database import MAX_ID, Database, chunks, in_utc, now, upsert
from memory_store.models import find_model, log_memory_change
from memory_store.overruling import with_rivals
from memory_store.purging import trained_among
from memory_store.records import Model
from memory_store.tables import examples, models, review_queue, review_undo, task_examples

KEPT_MINUTES = 10

T = TypeVar("T")


def undoably(
    connection: sa.Connection, ids: Sequence[int], action: Callable[[sa.Connection], T]
) -> tuple[T, int | None]:
    """Does an action on the queue's items with these ids. Returns its result, and the id that undoes it."""
    wanted = review.is_among(ids)
    owners = sa.select(review_queue.c.model_id).where(wanted).distinct()
    model_ids = connection.scalars(owners).all()
    if len(model_ids) > 1:
        raise Conflict("these requests were sent to several models; only one model's can be undone together")
    if not model_ids or find_model(connection, model_ids[0], lock=True) is None:
        return action(connection), None  # which says that they are gone
    own = examples.c.model_id == model_ids[0]
    waiting = sa.select(review_queue).where(wanted).order_by(review_queue.c.id)
    requests = connection.execute(waiting).all()
    last_taught = connection.scalar(sa.select(sa.func.max(examples.c.taught_at)).where(own)) or 0
    earlier = _rows_for(connection, model_ids[0], [request.content["text"] for request in requests])
    result = action(connection)
    taught = sa.select(examples.c.id, examples.c.taught_at).where(own, examples.c.taught_at > last_taught)
    content = {
        "requests": [row._asdict() | {"asked_at": in_utc(row.asked_at).isoformat()} for row in requests],
        "rows": [
            {"id": row_id, "taught_at": taught_at, "before": earlier.get(row_id)}
            for row_id, taught_at in connection.execute(taught)
        ],
    }
    entry = sa.insert(review_undo).values(model_id=model_ids[0], content=content, made_at=now())
    return result, connection.execute(entry.returning(review_undo.c.id)).scalar_one()


def _model_of(connection: sa.Connection, undo_id: int) -> str | None:
    query = sa.select(models.c.name).join(review_undo).where(review_undo.c.id == min(undo_id, MAX_ID))
    name: str | None = connection.scalar(query.where(scope.has_name(models.c.name)))
    return name


def undo(connection: sa.Connection, undo_id: int) -> tuple[str, Changed]:
    """Returns the model's name, and the ids of the requests that are in the queue again."""
    name = _model_of(connection, undo_id)
    model = find_model(connection, name, lock=True) if name else None
    entry = sa.delete(review_undo).where(review_undo.c.id == min(undo_id, MAX_ID), ~_is_expired())
    content = connection.scalar(entry.returning(review_undo.c.content)) if model else None
    if model is None or content is None:
        raise NotFound(
            f"action {undo_id} can't be undone: it is undone already, is over {KEPT_MINUTES} minutes old, "
            "or something has since been deleted from its model, or renamed"
        )
    _take_back(connection, model, content["rows"])
    requests = [one | {"asked_at": datetime.fromisoformat(one["asked_at"])} for one in content["requests"]]
    connection.execute(upsert(connection, review_queue).on_conflict_do_nothing(), requests)  # or asked again
    ids = [one["id"] for one in requests]
    audit.record(connection, "undo", model.name, requests=ids, ids=[row["id"] for row in content["rows"]])
    return model.name, Changed(ids=ids)


def drop_all(connection: sa.Connection, model_id: int) -> None:
    connection.execute(sa.delete(review_undo).where(review_undo.c.model_id == model_id))


def expire(database: Database) -> None:
    with database.read() as connection:
        is_any = connection.scalar(sa.select(sa.exists().where(_is_expired())))
    if is_any:
        with database.write() as connection:
            connection.execute(sa.delete(review_undo).where(_is_expired()))
        database.scrub()


def _is_expired() -> sa.ColumnElement[bool]:
    return review_undo.c.made_at < now() - timedelta(minutes=KEPT_MINUTES)


def _rows_for(connection: sa.Connection, model_id: int, texts: Sequence[str]) -> dict[int, dict[str, Any]]:
    """Notes the state of the stored rows that teaching these texts could mark as taught."""
    query = sa.select(examples.c.id, examples.c.taught_at, examples.c.held_out)
    return {
        row.id: {"taught_at": row.taught_at, "held_out": row.held_out}
        for hashes in chunks([text_hash(folded(text)) for text in texts])
        for row in connection.execute(
            query.where(examples.c.model_id == model_id, examples.c.text_hash.in_(hashes))
        )
    }


def _take_back(connection: sa.Connection, locked: Model, rows: list[dict[str, Any]]) -> None:
    ids = [row["id"] for row in rows]
    if not ids:
        return
    if trained_among(connection, locked, [row["id"] for row in rows if row["before"] is None]):
        raise Conflict("a task has since been trained on what this taught; delete it from the memory instead")
    log_memory_change(connection, locked, with_rivals(connection, locked.id, ids))
    is_needed = examples.c.must_pass | sa.exists().where(task_examples.c.example_id == examples.c.id)
    for row in rows:
        unchanged = (examples.c.id == row["id"]) & (examples.c.taught_at == row["taught_at"])
        if row["before"] is None:
            connection.execute(sa.delete(examples).where(unchanged, ~is_needed))
        connection.execute(sa.update(examples).where(unchanged).values(row["before"] or {"taught_at": None}))
