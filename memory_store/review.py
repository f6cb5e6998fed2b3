"""The review queue: uncertain requests that wait for an operator. It changes under its model's lock."""

import base64
import hashlib
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import NotFound
from everlearn.core.examples import Kind
from everlearn.core.masking import masked
from everlearn.core.phrases import Phrase
from everlearn.core.text import folded
from memory_store import audit, scope
from memory_store.database import Database, chunks, in_utc, now, shared_now, upsert
from memory_store.models import delete_by_model, find_model, of_model
from memory_store.records import Model, ReviewItem, UncertainRequest
from memory_store.tables import models, review_queue

_ALL_GONE = "none of these requests is in the review queue any more"
_ITEMS = (
    sa.select(review_queue, models.c.name.label("model"), models.c.kind)
    .join(models)
    .order_by(review_queue.c.id)
)


def keep(
    connection: sa.Connection, model_id: int, timed: Sequence[tuple[UncertainRequest, float]], size: int
) -> None:
    """Adds requests, or counts those that are there already. Past `size`, those asked longest ago leave.

    Each comes with the `time.monotonic` of its reply. One from before a deletion could undo it, so it goes.
    """
    if find_model(connection, model_id, lock=True) is None:
        return
    erased_at = connection.scalar(sa.select(models.c.erased_at).where(models.c.id == model_id))
    seconds_since = (shared_now(connection) - in_utc(erased_at)).total_seconds() if erased_at else math.inf
    earliest = time.monotonic() - seconds_since
    asked = [request for request, replied_at in timed if replied_at > earliest]
    if not asked:
        return
    digests = [_digest(request.text) for request in asked]
    times = Counter(digests)
    rows = [
        {"digest": digest, "content": _content(request), "times": times[digest], "asked_at": now()}
        for digest, request in dict(zip(digests, asked, strict=True)).items()
    ]
    insert = upsert(connection, review_queue).values(model_id=model_id)
    new = insert.excluded
    again = {"content": new.content, "times": review_queue.c.times + new.times, "asked_at": new.asked_at}
    connection.execute(insert.on_conflict_do_update(index_elements=["model_id", "digest"], set_=again), rows)
    own = sa.select(review_queue.c.id).where(review_queue.c.model_id == model_id)
    oldest = own.order_by(review_queue.c.asked_at.desc(), review_queue.c.id.desc()).offset(size)
    connection.execute(sa.delete(review_queue).where(review_queue.c.id.in_(oldest)))


def waiting(connection: sa.Connection, model: str | None) -> list[ReviewItem]:
    """Lists one model's queue, or every model's, in the order of first asking."""
    query = _ITEMS.where(of_model(connection, review_queue.c.model_id, model))
    return [_item(row) for row in connection.execute(query)]


def model_of(connection: sa.Connection, ids: Sequence[int]) -> str | None:
    """Names the model of the first of these items that is still there."""
    first = connection.execute(_ITEMS.where(is_among(ids)).limit(1)).first()
    return first.model if first else None


def still_waiting(connection: sa.Connection, ids: Sequence[int]) -> list[ReviewItem]:
    """Reads those of these items that are still there, of which there must be one."""
    if not (found := [_item(row) for row in connection.execute(_ITEMS.where(is_among(ids)))]):
        raise NotFound(_ALL_GONE)
    return found


def take(connection: sa.Connection, ids: Sequence[int], action: str, **details: Any) -> list[ReviewItem]:
    """Removes and returns those items that are still there. Others may have been dealt with already."""
    wanted = is_among(ids)
    taken = []
    owners = sa.select(review_queue.c.model_id).where(wanted).distinct().order_by(review_queue.c.model_id)
    for model_id in connection.scalars(owners).all():
        find_model(connection, model_id, lock=True)
        own = wanted & (review_queue.c.model_id == model_id)
        if found := [_item(row) for row in connection.execute(_ITEMS.where(own))]:
            connection.execute(sa.delete(review_queue).where(own))
            audit.record(connection, action, found[0].model, requests=[one.id for one in found], **details)
            taken += found
    if not taken:
        raise NotFound(_ALL_GONE)
    return taken


def dismiss(connection: sa.Connection, ids: Sequence[int]) -> list[int]:
    """Deletes items, and returns the ids of those that were still there."""
    return [item.id for item in take(connection, ids, "dismiss")]


def ids_holding(
    connection: sa.Connection, model: Model, texts: Sequence[str], phrase: Phrase | None = None
) -> list[int]:
    """Finds the items that are one of these texts, as typed or as masked, or that hold the phrase."""
    own = sa.select(review_queue.c.id).where(review_queue.c.model_id == model.id)
    if not connection.execute(own.limit(1)).first():
        return []
    found: set[int] = set()
    for digests in chunks([_digest(form) for text in texts for form in {text, masked(text)}]):
        found.update(connection.scalars(own.where(review_queue.c.digest.in_(digests))))
    if phrase:
        for item in waiting(connection, model.name):
            if any(map(phrase.is_in, [item.request.text, *item.request.scores])):
                found.add(item.id)
    return sorted(found)


def delete(connection: sa.Connection, ids: Sequence[int]) -> None:
    for chunk in chunks(ids):
        connection.execute(sa.delete(review_queue).where(review_queue.c.id.in_(chunk)))


def expire(database: Database, days: float) -> None:
    """Deletes the items that nobody has asked for in as many days."""
    is_old = review_queue.c.asked_at < now() - timedelta(days=days)
    delete_by_model(database, review_queue, is_old)


def rewrite(connection: sa.Connection, requests: Mapping[int, UncertainRequest]) -> None:
    """Replaces the requests of the items with these ids."""
    changes = [{"row_id": item_id, "content": _content(request)} for item_id, request in requests.items()]
    if changes:
        connection.execute(
            sa.update(review_queue).where(review_queue.c.id == sa.bindparam("row_id")), changes
        )


def is_among(ids: Sequence[int]) -> sa.ColumnElement[bool]:
    return review_queue.c.id.in_(ids) & scope.has_id(review_queue.c.model_id)


def _digest(text: str) -> str:
    # Twice, since callers hold some texts folded already, and a second folding can change rare letters.
    return hashlib.sha256(folded(folded(text)).encode()).hexdigest()[:32]


def _content(request: UncertainRequest) -> dict[str, Any]:
    return asdict(request) | {"key": base64.b64encode(request.key).decode()}


def _item(row: sa.Row[*tuple[Any, ...]]) -> ReviewItem:
    request = UncertainRequest(**row.content | {"key": base64.b64decode(row.content["key"])})
    return ReviewItem(row.id, row.model, request, row.times, in_utc(row.asked_at), Kind(row.kind))
