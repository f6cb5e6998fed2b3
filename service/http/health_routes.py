"""Probes, metrics and the audit trail."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from everlearn.core.errors import Unavailable
from everlearn.core.wire.base import Page
from everlearn.core.wire.keys import Role
from memory_store import audit
from service.http.access import allow
from service.http.context import Context
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of
from service.metrics import DatabaseCollector, ScopedCollector

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def ready(services: Context) -> dict[str, str]:
    """200 once the live versions are loaded, and until the server is told to stop."""
    if services.draining.is_set():
        raise Unavailable("the server is stopping")
    if not services.watcher.ready:
        if services.registry.is_store_unusable():  # the reason is not for a caller with no key
            raise Unavailable("a live version can't be loaded; the log says why")
        raise Unavailable("the live versions are still being loaded")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
@allow(Role.INFERENCE)
def metrics(services: Context) -> Response:
    """For Prometheus. A key for some models gets only the series of those."""
    shown = ScopedCollector(REGISTRY, DatabaseCollector(services.store, services.registry.serving))
    return Response(generate_latest(shown), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/audit")
@allow(Role.ADMIN)
def list_changes(
    services: Context, model: str | None = None, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[audit.AuditEntry]:
    """Who changed what, newest first."""
    with services.store.database.read() as connection:
        return page_of(audit.list_entries(connection, model, cursor, limit + 1), limit)
