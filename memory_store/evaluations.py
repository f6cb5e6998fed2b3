"""Evaluations and their rows. No learner and no runtime reads these tables."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from everlearn.core.entries import Upload
from everlearn.core.errors import Conflict, InvalidInput, NotFound, Overloaded
from everlearn.core.wire.evaluations import EvaluatedRow, Evaluation, EvaluationStatus, Selection
from everlearn.kinds import DEFAULT_MODELS
from memory_store import audit, scope
from memory_store.database import Database, chunks, in_utc, newest_first, now, shared_now
from memory_store.models import find_model, get_model, lock_or_create_model
from memory_store.records import Model, from_row
from memory_store.tables import evaluation_rows, evaluations, examples, models
from memory_store.versions import usable_version

KEPT = 20  # of each model
MAX_UNFINISHED = 8
IS_UNFINISHED = evaluations.c.status.in_([EvaluationStatus.QUEUED, EvaluationStatus.RUNNING])

_MAX_POSITION = 2**31 - 1  # PostgreSQL refuses to compare the column with more
_LISTING = sa.select(evaluations, models.c.name.label("model"), models.c.kind).join(models)
_SELECTIONS: dict[Selection, sa.ColumnElement[bool]] = {
    "all": sa.true(),
    "failing": evaluation_rows.c.fails,
    "mended": evaluation_rows.c.change == "mended",
    "broken": evaluation_rows.c.change == "broken",
}


@dataclass(frozen=True)
class Request:
    """What is to be evaluated."""

    model: str
    name: str
    version: int | None = None  # by default the live one
    against: int | None = None
    options: Mapping[str, str] = field(default_factory=dict)

    def fingerprint(self, upload: Upload) -> str:
        digests = [entry.digest for entry in upload.entries]
        return hashlib.sha256(json.dumps([asdict(self), digests]).encode()).hexdigest()


def submit(connection: sa.Connection, request: Request, upload: Upload, idempotency_key: str | None) -> int:
    """Queues an evaluation, and gives its id. The model's oldest finished ones make room for it."""
    if request.model in DEFAULT_MODELS:  # these answer before any task has made them
        model = lock_or_create_model(connection, request.model, upload.kind)
    else:
        model = get_model(connection, request.model, lock=True)
    if model.kind is not upload.kind:
        raise Conflict(f"{model.name!r} is a {model.kind} model, and these are {upload.kind} rows")
    fingerprint = request.fingerprint(upload)
    idempotency_key = idempotency_key and scope.own_token(idempotency_key)
    if idempotency_key and (earlier := _earlier(connection, model, idempotency_key, fingerprint)):
        return earlier
    version = _checked_version(connection, model, request)
    _make_room(connection, model)
    entries = [entry.columns() | {"position": entry.position, "line": entry.line} for entry in upload.entries]
    inserting = sa.insert(evaluations).values(
        model_id=model.id,
        name=request.name,
        version=version,
        against=request.against,
        options=dict(request.options),
        status=EvaluationStatus.QUEUED,
        row_counts=upload.counts().model_dump(),
        known_rows=_count_known(connection, model, entries),
        asked=0,
        attempts=0,
        idempotency_key=idempotency_key,
        fingerprint=fingerprint,
        lease_expires_at=shared_now(connection),
        created_at=now(),
    )
    evaluation_id: int = connection.execute(inserting.returning(evaluations.c.id)).scalar_one()
    for chunk in chunks(entries):
        rows = [{name: row[name] for name in ("position", "line", "content", "text")} for row in chunk]
        connection.execute(sa.insert(evaluation_rows).values(evaluation_id=evaluation_id), rows)
    audit.record(connection, "evaluate", model.name, evaluation=evaluation_id, version=version)
    return evaluation_id


def get_evaluation(connection: sa.Connection, model: str, evaluation_id: int) -> Evaluation:
    own = evaluations.c.model_id == get_model(connection, model).id
    row = connection.execute(_LISTING.where(own, evaluations.c.id == evaluation_id)).first()
    if row is None:
        raise NotFound(f"{model!r} has no evaluation {evaluation_id}")
    return _evaluation(row)


def list_evaluations(
    connection: sa.Connection, model: str, before: int | None, limit: int
) -> list[Evaluation]:
    query = _LISTING.where(evaluations.c.model_id == get_model(connection, model).id)
    return list(map(_evaluation, connection.execute(newest_first(query, evaluations.c.id, before, limit))))


def evaluated_rows(
    connection: sa.Connection, model: str, evaluation_id: int, only: Selection, after: int, limit: int | None
) -> list[EvaluatedRow]:
    """Lists a finished evaluation's rows in the file's order, from the one after the row `after`."""
    status = get_evaluation(connection, model, evaluation_id).status
    if status != EvaluationStatus.DONE:
        raise Conflict(f"evaluation {evaluation_id} has no results, since its status is {status}")
    query = sa.select(evaluation_rows).where(
        evaluation_rows.c.evaluation_id == evaluation_id,
        evaluation_rows.c.position > min(after, _MAX_POSITION),
        _SELECTIONS[only],
    )
    return [
        EvaluatedRow(
            row=row.position,
            line=row.line,
            example=json.loads(row.content),
            change=row.change,
            **json.loads(row.outcomes),
        )
        for row in connection.execute(query.order_by(evaluation_rows.c.position).limit(limit))
    ]


def delete_evaluation(connection: sa.Connection, model: str, evaluation_id: int) -> None:
    """Deletes an evaluation with its rows. A server that is working on it stops."""
    get_model(connection, model, lock=True)
    get_evaluation(connection, model, evaluation_id)
    connection.execute(sa.delete(evaluations).where(evaluations.c.id == evaluation_id))
    audit.record(connection, "delete_evaluation", model, evaluation=evaluation_id)


def expire(database: Database, days: float) -> None:
    """Deletes the evaluations that were made more than as many days ago."""
    is_old = evaluations.c.created_at < now() - timedelta(days=days)
    with database.read() as connection:
        found = connection.execute(sa.select(evaluations.c.id, evaluations.c.model_id).where(is_old)).all()
    for evaluation_id, model_id in found:
        with database.write() as connection:
            find_model(connection, model_id, lock=True)
            connection.execute(sa.delete(evaluations).where(evaluations.c.id == evaluation_id))
        database.let_others_write()


def _evaluation(row: sa.Row[*tuple[Any, ...]]) -> Evaluation:
    is_done = row.status == EvaluationStatus.DONE
    return from_row(
        Evaluation,
        row,
        rows=row.row_counts,
        progress=1.0 if is_done else row.asked / row.row_counts["accepted"],
        created_at=in_utc(row.created_at),
        finished_at=row.finished_at and in_utc(row.finished_at),
    )


def _earlier(connection: sa.Connection, model: Model, idempotency_key: str, fingerprint: str) -> int | None:
    same_key = (evaluations.c.model_id == model.id) & (evaluations.c.idempotency_key == idempotency_key)
    row = connection.execute(sa.select(evaluations.c.id, evaluations.c.fingerprint).where(same_key)).first()
    if row and row.fingerprint != fingerprint:
        raise InvalidInput(f"this Idempotency-Key was used for evaluation {row.id}, which is another upload")
    return row.id if row else None


def _checked_version(connection: sa.Connection, model: Model, request: Request) -> int:
    version = model.live_version if request.version is None else request.version
    usable_version(connection, model, version)
    if request.against == version:
        raise InvalidInput(
            f"'against' is {version}, the version that is evaluated; name another in 'version'"
        )
    if request.against is not None:
        usable_version(connection, model, request.against)
    return version


def _make_room(connection: sa.Connection, model: Model) -> None:
    ids = (
        sa.select(evaluations.c.id)
        .where(evaluations.c.model_id == model.id)
        .order_by(evaluations.c.id.desc())
    )
    unfinished = connection.scalars(ids.where(IS_UNFINISHED)).all()
    if len(unfinished) >= MAX_UNFINISHED:
        raise Overloaded(f"{model.name!r} has {MAX_UNFINISHED} unfinished evaluations; wait, or delete one")
    oldest = connection.scalars(ids.where(~IS_UNFINISHED).offset(KEPT - len(unfinished) - 1)).all()
    connection.execute(sa.delete(evaluations).where(evaluations.c.id.in_(oldest)))


def _count_known(connection: sa.Connection, model: Model, entries: list[dict[str, Any]]) -> int:
    """Counts the rows whose text is that of a stored row, unless that is only a must-pass case."""
    is_only_a_case = examples.c.must_pass & examples.c.held_out
    stored = sa.select(examples.c.text).where(examples.c.model_id == model.id, ~is_only_a_case)
    known: set[str] = set()
    for chunk in chunks([entry["text_hash"] for entry in entries]):
        known.update(connection.scalars(stored.where(examples.c.text_hash.in_(chunk))))
    return sum(entry["text"] in known for entry in entries)
