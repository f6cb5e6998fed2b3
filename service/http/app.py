"""Puts the web application together."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from everlearn.errors import Unavailable
from everlearn.settings import Settings
from memory_store.store import Store
from service.http import inference_routes, memory_routes, model_routes, task_routes
from service.http.context import Context, Parts
from service.http.problems import install_problem_handlers
from service.inference.dispatch import Dispatcher
from service.inference.registry import Registry

health = APIRouter(tags=["health"])


@health.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@health.get("/readyz")
async def ready(parts: Context) -> dict[str, str]:
    """200 once the live versions are loaded."""
    if not parts.registry.ready:
        raise Unavailable("the live versions are still being loaded")
    return {"status": "ready"}


@health.get("/metrics", response_class=Response)
def metrics() -> Response:
    """For Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def create_app(settings: Settings, store: Store, stopping: threading.Event) -> FastAPI:
    """Setting `stopping` ends the event streams, which would otherwise hold up a shutdown."""
    registry = Registry(store, settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        follower = threading.Thread(target=registry.follow, args=(stopping,), name="registry", daemon=True)
        follower.start()
        yield
        stopping.set()
        await asyncio.to_thread(follower.join, 5)

    app = FastAPI(
        title="Everlearn",
        version=version("everlearn"),
        lifespan=lifespan,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.parts = Parts(settings, store, registry, Dispatcher(registry, settings), stopping)
    install_problem_handlers(app)
    for router in (
        inference_routes.router,
        health,
        task_routes.router,
        model_routes.router,
        memory_routes.router,
    ):
        app.include_router(router)
    return app
