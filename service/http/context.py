"""What the routes share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request

from everlearn.core.errors import NotFound, excerpt
from everlearn.core.settings import Settings
from memory_store.store import Store
from service.evaluation.runner import EvaluationRunner
from service.http.keyring import Keyring
from service.http.refusals import Refusals
from service.http.task_events import TaskEvents
from service.runtime.dispatch import Dispatcher
from service.runtime.registry import Registry
from service.runtime.version_watcher import VersionWatcher


@dataclass(frozen=True)
class Services:
    """The long-lived objects of one server."""

    settings: Settings
    store: Store
    registry: Registry
    watcher: VersionWatcher
    dispatcher: Dispatcher
    keyring: Keyring
    stopping: threading.Event
    flush_counts: Callable[[], None]  # writes to SQL what this server has counted of its replies
    draining: threading.Event = field(default_factory=threading.Event)  # still serving, but no longer ready
    refusals: Refusals = field(default_factory=Refusals)

    @cached_property
    def evaluation_runner(self) -> EvaluationRunner:
        return EvaluationRunner(
            self.store.database, self.registry, self.dispatcher, self.settings.lease_seconds
        )

    @cached_property
    def task_events(self) -> TaskEvents:
        return TaskEvents(self.store.database, self.settings, self.stopping)


async def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Context = Annotated[Services, Depends(services_of)]


def path_id(text: str, what: str) -> int:
    """Parses an id in a path. Ids are opaque to clients, so one that is no number is a 404, not a 422."""
    if not (text.isdecimal() and len(text) < 19):
        raise NotFound(f"there is no {what} {excerpt(text)}")
    return int(text)
