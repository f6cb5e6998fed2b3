"""Puts the web application together."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from everlearn.core.settings import Settings
from everlearn.core.wire.inference import InferenceReply
from memory_store import scope
from memory_store.store import Store
from service.http import (
    case_routes,
    classification_routes,
    console_routes,
    evaluation_routes,
    generation_routes,
    health_routes,
    inference_routes,
    key_routes,
    memory_routes,
    model_routes,
    review_routes,
    row_routes,
    task_routes,
    traffic_routes,
)
from service.http.adapters import hugging_face, mcp
from service.http.adapters.open_inference import routes as open_inference
from service.http.adapters.rasa import routes as rasa
from service.http.auth import AuthMiddleware
from service.http.buffering import BufferLimitMiddleware
from service.http.context import Services
from service.http.description import install_description
from service.http.keyring import Keyring
from service.http.observing import ObservabilityMiddleware
from service.http.problems import install_problem_handlers
from service.http.tracing import tracer_provider
from service.runtime.base import InferenceRequest
from service.runtime.dispatch import Dispatcher
from service.runtime.generation.wording_counter import WordingCounter
from service.runtime.registry import Registry
from service.runtime.replica import Replica
from service.runtime.review_writer import ReviewWriter
from service.runtime.traffic_counter import TrafficCounter
from service.runtime.version_watcher import VersionWatcher
from service.sweeper import start_sweeping

_ROUTES = (
    inference_routes,
    health_routes,
    task_routes,
    model_routes,
    case_routes,
    evaluation_routes,
    row_routes,
    traffic_routes,
    memory_routes,
    classification_routes,
    review_routes,
    generation_routes,
    key_routes,
)


def create_app(settings: Settings, store: Store, stopping: threading.Event) -> FastAPI:
    """Builds the application. Set `stopping` to end its event streams, which would hold up a shutdown."""
    registry = Registry(store, settings)
    keyring = Keyring(store.database, settings)
    replica = Replica((keyring.refresh, registry.catch_up_all), store, settings.lease_seconds)
    watcher = VersionWatcher(registry, store.signals, replica)
    review_writer = ReviewWriter(store.database, settings.review_size)
    wording_counter = WordingCounter(store.database)
    traffic_counter = TrafficCounter(store.database, registry, settings.review_below)
    tracer = tracer_provider(settings.otel_endpoint) if settings.otel_endpoint else None

    def on_reply(request: InferenceRequest, reply: InferenceReply) -> None:
        review_writer.offer(request, reply)
        wording_counter.offer(request, reply)
        traffic_counter.offer(request, reply)

    @scope.limited_to(None)
    def flush_counts() -> None:
        review_writer.flush()
        wording_counter.flush()
        traffic_counter.flush()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        watching = threading.Thread(target=watcher.run, args=(stopping,), name="watcher", daemon=True)
        watching.start()
        following = threading.Thread(target=keyring.follow, args=(stopping,), name="keys", daemon=True)
        following.start()
        sweeping = start_sweeping(store, settings, stopping)
        review_writer.start()
        wording_counter.start()
        traffic_counter.start()
        evaluating = asyncio.create_task(app.state.services.evaluation_runner.run())
        async with mcp.running(app):
            yield
        stopping.set()
        evaluating.cancel()
        watcher.wake()
        await asyncio.to_thread(watching.join, 5)
        await asyncio.to_thread(following.join, 5)
        await asyncio.to_thread(sweeping.join, 5)
        await asyncio.to_thread(review_writer.stop)
        await asyncio.to_thread(wording_counter.stop)
        await asyncio.to_thread(traffic_counter.stop)
        await asyncio.wait([evaluating], timeout=5)  # it gives its lease back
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
    dispatcher = Dispatcher(registry, settings, on_reply)
    app.state.services = Services(
        settings, store, registry, watcher, dispatcher, keyring, stopping, flush_counts
    )
    install_problem_handlers(app)
    app.add_middleware(BufferLimitMiddleware, settings)
    app.add_middleware(AuthMiddleware, settings, keyring)
    app.add_middleware(ObservabilityMiddleware, settings.log_every_request)
    for routes in _ROUTES:
        app.include_router(routes.router)
    rasa.install(app)
    app.include_router(open_inference.router)
    app.include_router(hugging_face.router)
    app.include_router(mcp.router)
    console_routes.install(app)
    install_description(app)
    return app
