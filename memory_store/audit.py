"""Who changed what, and when. An entry commits with its change, and holds no row's text."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from everlearn.core.validation import is_name
from memory_store import scope
from memory_store.database import newest_first, now
from memory_store.records import UtcTime, from_row
from memory_store.tables import audit

actor: ContextVar[str] = ContextVar("actor", default="learner")  # the server sets it for each request


@dataclass(frozen=True, slots=True)
class AuditEntry:
    id: int
    at: UtcTime
    actor: str
    action: str
    model: str
    details: dict[str, Any]


def record(connection: sa.Connection, action: str, model: str, **details: Any) -> None:
    entry = {"at": now(), "actor": actor.get(), "action": action, "model": model, "details": details}
    connection.execute(sa.insert(audit).values(entry))


def list_entries(
    connection: sa.Connection, model: str | None, before: int | None, limit: int
) -> list[AuditEntry]:
    query = newest_first(_in_scope(), audit.c.id, before, limit)
    if model is not None:
        query = query.where(audit.c.model == model if is_name(model) else sa.false())
    return [from_row(AuditEntry, row) for row in connection.execute(query)]


def _in_scope() -> sa.Select[*tuple[Any, ...]]:
    """A key for some models sees nothing of deleted ones, whose names another team may have had."""
    if scope.names() is None:
        return sa.select(audit)
    last = sa.select(audit.c.model, sa.func.max(audit.c.id).label("id"))
    deleted = last.where(audit.c.action == "delete_model").group_by(audit.c.model).subquery()
    query = sa.select(audit).outerjoin(deleted, deleted.c.model == audit.c.model)
    return query.where(scope.has_name(audit.c.model), audit.c.id > sa.func.coalesce(deleted.c.id, 0))
