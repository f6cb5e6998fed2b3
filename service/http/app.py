"""Puts the web application together."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from everlearn.core.settings import Settings
from memory_store.store import Store
from service.http import (
    adapters,
    case_routes,
    console_routes,
    health_routes,
    inference_routes,
    memory_routes,
    model_routes,
    review_routes,
    task_routes,
)
from service.http.auth import AuthMiddleware
from service.http.context import Parts
from service.http.description import install_description
from service.http.observing import Observer
from service.http.problems import install_problem_handlers
from service.http.shedding import Shedder
from service.http.tracing import tracer_provider
from service.runtime.dispatch import Dispatcher
from service.runtime.registry import Registry
from service.runtime.review_writer import ReviewWriter
from service.runtime.version_watcher import VersionWatcher

_ROUTES = (
    inference_routes,
    health_routes,
    task_routes,
    model_routes,
    case_routes,
    memory_routes,
    review_routes,
)


def create_app(settings: Settings, store: Store, stopping: threading.Event) -> FastAPI:
    """Setting `stopping` ends the event streams, which would otherwise hold up a shutdown."""
    registry = Registry(store, settings)
    follower = VersionWatcher(registry, store.signals)
    doubts = ReviewWriter(store.database, settings.review_size)
    tracer = tracer_provider(settings.otel_endpoint) if settings.otel_endpoint else None

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        following = threading.Thread(target=follower.run, args=(stopping,), name="follower", daemon=True)
        following.start()
        doubts.start()
        yield
        stopping.set()
        follower.wake()
        await asyncio.to_thread(following.join, 5)
        await asyncio.to_thread(doubts.stop)
        if tracer:
            tracer.shutdown()

    app = FastAPI(
        title="Everlearn",
        version=version("everlearn"),
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,
        redoc_url=None,
        telemetry={
            "tracing": bool(tracer),
            "tracer_provider": tracer,
            "metrics": False,
            "logs": False,
            "auto_configure": False,
        },
    )
    app.state.parts = Parts(
        settings, store, registry, follower, Dispatcher(registry, settings, doubts), stopping
    )
    install_problem_handlers(app)
    app.add_middleware(Shedder, app.state.parts.dispatcher)
    app.add_middleware(AuthMiddleware, settings)
    app.add_middleware(Observer, settings.log_every_request)
    for routes in _ROUTES:
        app.include_router(routes.router)
    adapters.install(app)
    console_routes.install(app)
    install_description(app)
    return app
