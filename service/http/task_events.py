"""Follows tasks for their event streams. One query a poll serves every stream of a server."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from everlearn.core.errors import NotFound, Overloaded, Unavailable
from everlearn.core.settings import Limits
from everlearn.core.wire.tasks import UNFINISHED, Task
from memory_store.database import Database
from memory_store.task_states import TaskState, task_states

_POLL_SECONDS = 0.1
_KEEPALIVE_SECONDS = 10
_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

_Stream = asyncio.Queue[Task | None]  # holds only the latest, so a slow client skips changes. None ends it


class _Followed:
    """A task, and the streams that show it."""

    def __init__(self, read: Callable[[], Task]) -> None:
        self.streams: set[_Stream] = set()
        self.state: TaskState | None = None
        self._read = read
        self._reading: asyncio.Task[None] | None = None

    def notice(self, state: TaskState | None) -> None:
        """Reads the task if it may have changed. That may wait for a version, so it holds up no other."""
        # Once it has ended in SQL, it changes when this server loads its version.
        is_as_before = state and state == self.state and state.status in UNFINISHED
        if not is_as_before and (not self._reading or self._reading.done()):
            self.state, self._reading = state, asyncio.create_task(self._refresh())

    async def _refresh(self) -> None:
        streams, task = self.streams.copy(), None  # one that opens meanwhile may know of something later
        try:
            with suppress(NotFound, Unavailable):  # the client learns why when it connects again
                task = await run_in_threadpool(self._read)
        finally:
            _tell(streams, task)


class TaskEvents:
    """The open event streams. Call it from the event loop only."""

    def __init__(self, database: Database, limits: Limits, stopping: threading.Event) -> None:
        self._database = database
        self._limits = limits
        self._stopping = stopping
        self._followed: dict[int, _Followed] = {}
        self._polling: asyncio.Task[None] | None = None

    def response(self, first: Task, read: Callable[[], Task]) -> StreamingResponse:
        """Opens a stream that starts with `first`. `read` gives the task as it is now."""
        if sum(len(one.streams) for one in self._followed.values()) >= self._limits.max_event_streams:
            cited = self._limits.cite("max_event_streams")
            raise Overloaded(f"as many event streams are open as {cited} allows")
        stream, followed = _Stream(), self._followed.setdefault(first.id, _Followed(read))
        followed.streams.add(stream)
        followed.state = None  # it may have changed since `first` was read
        if not self._polling or self._polling.done():
            # It serves every caller's streams, so it must not keep this caller's scope.
            self._polling = asyncio.create_task(self._poll(), context=contextvars.Context())
        return _EventResponse(_events(first, stream), partial(self._close, first.id, stream))

    def _close(self, task_id: int, stream: _Stream) -> None:
        self._followed[task_id].streams.remove(stream)
        if not self._followed[task_id].streams:
            del self._followed[task_id]

    async def _poll(self) -> None:
        try:
            with suppress(Unavailable):
                while self._followed and not self._stopping.is_set():
                    asked = self._followed.copy()
                    states = await run_in_threadpool(self._states, list(asked))
                    for task_id, followed in asked.items():
                        followed.notice(states.get(task_id))
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            for followed in self._followed.values():
                _tell(followed.streams, None)

    def _states(self, ids: list[int]) -> dict[int, TaskState]:
        with self._database.read() as connection:
            return task_states(connection, ids)


class _EventResponse(StreamingResponse):
    """Calls `on_close` even if the client leaves before the first event, as a generator's `finally` can't."""

    def __init__(self, events: AsyncIterator[str], on_close: Callable[[], None]) -> None:
        super().__init__(events, media_type="text/event-stream", headers=_HEADERS)
        self._on_close = on_close

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._on_close()


def _tell(streams: set[_Stream], task: Task | None) -> None:
    for stream in streams:
        is_ended = not stream.empty() and stream.get_nowait() is None
        stream.put_nowait(None if is_ended else task)


async def _events(first: Task, stream: _Stream) -> AsyncIterator[str]:
    sent: Task | None = None
    task: Task | None = first
    while task:
        if task != sent:
            yield f"data: {task.model_dump_json()}\n\n"
            sent = task
        if task.status not in UNFINISHED:
            return
        try:
            async with asyncio.timeout(_KEEPALIVE_SECONDS):
                task = await stream.get()
        except TimeoutError:
            yield ": waiting\n\n"
