"""Hands unfinished evaluations to the servers under a lease, and stores their work a batch at a time."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from everlearn.core.entries import Entry
from everlearn.core.wire.evaluations import EvaluatedRow, Evaluation, EvaluationStatus, Results
from memory_store.database import chunks, now, shared_now
from memory_store.evaluations import IS_UNFINISHED, get_evaluation
from memory_store.models import find_model
from memory_store.tables import evaluation_rows, evaluations, models

_MAX_ATTEMPTS = 3  # in a row that store nothing. The evaluation may be what ends its servers


class LeaseLost(Exception):
    """The evaluation was deleted, or another server has taken it."""


@dataclass(frozen=True)
class Lease:
    """One server's right to work on an evaluation."""

    evaluation: Evaluation
    model_id: int
    token: str

    @property
    def is_held(self) -> sa.ColumnElement[bool]:
        return (evaluations.c.id == self.evaluation.id) & (evaluations.c.lease_token == self.token)


class Snapshot(NamedTuple):
    """Some of an evaluation's rows, as they were at one moment."""

    entries: list[Entry]
    replies: list[str | None]  # as JSON
    erased_at: datetime | None  # the model's. If it changes, work on these rows may hold forgotten text


def is_any_waiting(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_is_waiting(connection)))))


def claim(connection: sa.Connection, seconds: float) -> Lease | None:
    """Takes the evaluation that has waited longest since its last turn."""
    query = sa.select(evaluations.c.id, evaluations.c.model_id, evaluations.c.attempts, models.c.name)
    query = query.join(models).where(_is_waiting(connection)).order_by(evaluations.c.lease_expires_at)
    row = connection.execute(query.limit(1).with_for_update(of=evaluations, skip_locked=True)).first()
    if row is None:
        return None
    lease = Lease(get_evaluation(connection, row.name, row.id), row.model_id, uuid.uuid4().hex)
    taking = {"status": EvaluationStatus.RUNNING, "lease_token": lease.token, "attempts": row.attempts + 1}
    connection.execute(sa.update(evaluations).where(evaluations.c.id == row.id).values(taking))
    if row.attempts >= _MAX_ATTEMPTS:
        fail(connection, lease, f"{_MAX_ATTEMPTS} servers in a row stopped while they worked on it")
        return None
    renew(connection, lease, seconds)
    return lease


def renew(connection: sa.Connection, lease: Lease, seconds: float) -> None:
    _update(connection, lease, lease_expires_at=shared_now(connection) + timedelta(seconds=seconds))


def release(connection: sa.Connection, lease: Lease) -> None:
    """Puts the evaluation at the back of the queue, with the work that is stored."""
    _update(connection, lease, lease_token=None, lease_expires_at=shared_now(connection), attempts=0)


def fail(connection: sa.Connection, lease: Lease, error: str) -> None:
    _update(connection, lease, status=EvaluationStatus.FAILED, error=error, **_ended())
    connection.execute(sa.delete(evaluation_rows).where(_rows_of(lease)))


def unasked(connection: sa.Connection, lease: Lease, after: int, limit: int) -> Snapshot:
    """Reads the next rows that have no replies yet, from the one after the row `after`."""
    is_next = evaluation_rows.c.replies.is_(None) & (evaluation_rows.c.position > after)
    return _snapshot(connection, lease, is_next, limit)


def all_rows(connection: sa.Connection, lease: Lease) -> Snapshot:
    return _snapshot(connection, lease, sa.true(), None)


def store_replies(connection: sa.Connection, lease: Lease, asked: Snapshot, replies: Sequence[Any]) -> bool:
    """Stores the replies to the first of these rows. False if they must be asked for again."""
    if not _is_current(connection, lease, asked):
        return False
    _update(connection, lease, asked=evaluations.c.asked + len(replies), attempts=1)
    changes = [
        {"row": entry.position, "replies": json.dumps(own, ensure_ascii=False)}
        for entry, own in zip(asked.entries, replies, strict=False)
    ]
    _change_rows(connection, lease, changes)
    return True


def finish(
    connection: sa.Connection, lease: Lease, judged: Snapshot, results: Results, rows: Sequence[EvaluatedRow]
) -> bool:
    """Stores the results, and each row's outcome in place of its replies. False if they are out of date."""
    if not _is_current(connection, lease, judged):
        return False
    _update(connection, lease, status=EvaluationStatus.DONE, results=results.model_dump(), **_ended())
    changes = [
        {
            "row": row.row,
            "replies": None,
            "outcomes": row.model_dump_json(include={"outcome", "against"}, exclude_unset=True),
            "fails": row.fails,
            "change": row.change,
        }
        for row in rows
    ]
    _change_rows(connection, lease, changes)
    return True


def _is_waiting(connection: sa.Connection) -> sa.ColumnElement[bool]:
    return IS_UNFINISHED & (evaluations.c.lease_expires_at <= shared_now(connection))


def _rows_of(lease: Lease) -> sa.ColumnElement[bool]:
    return evaluation_rows.c.evaluation_id == lease.evaluation.id


def _ended() -> dict[str, Any]:
    return {"finished_at": now(), "lease_token": None}


def _update(connection: sa.Connection, lease: Lease, **values: Any) -> None:
    if not connection.execute(sa.update(evaluations).where(lease.is_held).values(values)).rowcount:
        raise LeaseLost


def _erased_at(connection: sa.Connection, lease: Lease) -> datetime | None:
    query = sa.select(models.c.erased_at).where(models.c.id == lease.model_id)
    erased_at: datetime | None = connection.scalar(query)
    return erased_at


def _is_current(connection: sa.Connection, lease: Lease, snapshot: Snapshot) -> bool:
    """Locks the model, and tells whether nothing was forgotten since the snapshot."""
    find_model(connection, lease.model_id, lock=True)
    return _erased_at(connection, lease) == snapshot.erased_at


def _snapshot(
    connection: sa.Connection, lease: Lease, wanted: sa.ColumnElement[bool], limit: int | None
) -> Snapshot:
    query = sa.select(evaluation_rows).where(_rows_of(lease), wanted).order_by(evaluation_rows.c.position)
    rows = connection.execute(query.limit(limit)).all()
    entries = [Entry("", row.content, "", None, row.position, row.line) for row in rows]
    return Snapshot(entries, [row.replies for row in rows], _erased_at(connection, lease))


def _change_rows(connection: sa.Connection, lease: Lease, changes: Sequence[dict[str, Any]]) -> None:
    is_the_row = _rows_of(lease) & (evaluation_rows.c.position == sa.bindparam("row"))
    for chunk in chunks(changes):
        connection.execute(sa.update(evaluation_rows).where(is_the_row), chunk)
