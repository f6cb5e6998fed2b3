"""Probes, metrics and the audit trail."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from everlearn.core.errors import Unavailable
from memory_store import audit
from service.http.context import Context
from service.http.paging import PAGE_SIZE, Cursor, Limit, Page, cut
from service.metrics import StoredState

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def ready(parts: Context) -> dict[str, str]:
    """200 once the live versions are loaded, and until the server is told to stop."""
    if parts.draining.is_set():
        raise Unavailable("the server is stopping")
    if not parts.follower.ready:
        has_failed = parts.registry.unloadable()  # why is not for a caller with no key
        raise Unavailable(
            "a live version can't be loaded; the log says why"
            if has_failed
            else "the live versions are still being loaded"
        )
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def metrics(parts: Context) -> Response:
    """For Prometheus."""
    stored = generate_latest(StoredState(parts.store, parts.registry.serving))
    return Response(generate_latest() + stored, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/audit")
def list_changes(
    parts: Context, model: str | None = None, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[audit.AuditEntry]:
    """Who changed what, newest first."""
    with parts.store.database.read() as connection:
        found = audit.list_entries(connection, model, cursor, limit + 1)
    items, following = cut(found, limit, lambda entry: entry.id)
    return Page(items=items, next=following)
