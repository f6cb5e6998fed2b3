"""The review queue: doubtful requests that wait for an operator. It changes under its model's lock."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import NotFound
from everlearn.core.text import folded
from memory_store import audit
from memory_store.database import chunks, in_utc, now
from memory_store.models import find_model
from memory_store.records import Doubt, Model, StoredDoubt
from memory_store.tables import doubts, models

_LISTING = sa.select(doubts, models.c.name.label("model")).join_from(doubts, models).order_by(doubts.c.id)
_CHANGE = sa.update(doubts).where(doubts.c.id == sa.bindparam("row_id"))


def keep(connection: sa.Connection, model_id: int, asked: Sequence[Doubt], size: int) -> None:
    """Counts the texts that are there already. Past `size`, those asked longest ago make room."""
    if find_model(connection, model_id, lock=True) is None:
        return
    own, digests = doubts.c.model_id == model_id, [_digest(doubt.text) for doubt in asked]
    query = sa.select(doubts.c.digest, doubts.c.id, doubts.c.times).where(own)
    held = {
        row.digest: row
        for chunk in chunks(digests)
        for row in connection.execute(query.where(doubts.c.digest.in_(chunk)))
    }
    times, fresh, again = Counter(digests), [], []
    for digest, doubt in dict(zip(digests, asked, strict=True)).items():
        values = {"content": _content(doubt), "times": times[digest], "asked_at": now()}
        if row := held.get(digest):
            again.append(values | {"row_id": row.id, "times": row.times + times[digest]})
        else:
            fresh.append(values | {"model_id": model_id, "digest": digest})
    if again:
        connection.execute(_CHANGE, again)
    if fresh:
        connection.execute(sa.insert(doubts), fresh)
        by_age = sa.select(doubts.c.id).where(own).order_by(doubts.c.asked_at.desc(), doubts.c.id.desc())
        connection.execute(sa.delete(doubts).where(doubts.c.id.in_(by_age.offset(size))))


def waiting(connection: sa.Connection, model: str | None) -> list[StoredDoubt]:
    query = _LISTING
    if model is not None:
        found = find_model(connection, model)
        query = query.where(doubts.c.model_id == found.id if found else sa.false())
    return [_stored(row) for row in connection.execute(query)]


def take(connection: sa.Connection, ids: Sequence[int], action: str, **details: Any) -> list[StoredDoubt]:
    """Removes those that are still there: others may have been dealt with, or have made room."""
    wanted, taken = doubts.c.id.in_(ids), []
    owners = sa.select(doubts.c.model_id).where(wanted).distinct().order_by(doubts.c.model_id)
    for model_id in connection.scalars(owners).all():
        find_model(connection, model_id, lock=True)
        own = wanted & (doubts.c.model_id == model_id)
        if found := [_stored(row) for row in connection.execute(_LISTING.where(own))]:
            connection.execute(sa.delete(doubts).where(own))
            audit.record(connection, action, found[0].model, requests=[one.id for one in found], **details)
            taken += found
    if not taken:
        raise NotFound("none of these requests is in the review queue any more")
    return taken


def dismiss(connection: sa.Connection, ids: Sequence[int]) -> list[int]:
    return [stored.id for stored in take(connection, ids, "dismiss")]


def drop_texts(connection: sa.Connection, locked: Model, texts: Sequence[str]) -> list[int]:
    """Returns the ids that they had."""
    deletion = sa.delete(doubts).where(doubts.c.model_id == locked.id).returning(doubts.c.id)
    return sorted(
        dropped
        for chunk in chunks(texts)
        for dropped in connection.scalars(deletion.where(doubts.c.digest.in_(list(map(_digest, chunk)))))
    )


def rename_suggestions(connection: sa.Connection, locked: Model, old: str, new: str) -> None:
    """Or else taking a suggestion would bring the old label back."""
    changes = []
    for stored in waiting(connection, locked.name):
        if old in (scores := dict(stored.doubt.scores)):
            scores[new] = scores.pop(old) + scores.get(new, 0)
            changes.append({"row_id": stored.id, "content": _content(replace(stored.doubt, scores=scores))})
    if changes:
        connection.execute(_CHANGE, changes)


def _digest(text: str) -> str:
    # Twice, since callers hold some texts folded already, and a second folding can change rare letters.
    return hashlib.sha256(folded(folded(text)).encode()).hexdigest()[:32]


def _content(doubt: Doubt) -> dict[str, Any]:
    return asdict(doubt) | {"key": base64.b64encode(doubt.key).decode()}


def _stored(row: sa.Row[*tuple[Any, ...]]) -> StoredDoubt:
    doubt = Doubt(**row.content | {"key": base64.b64decode(row.content["key"])})
    return StoredDoubt(row.id, row.model, doubt, row.times, in_utc(row.asked_at))
