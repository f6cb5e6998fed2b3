"""Batches with no timer: whatever arrives while one batch runs makes up the next."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from everlearn.core.errors import Overloaded
from everlearn.core.settings import Limits
from everlearn.core.wire.inference import InferenceReply
from everlearn.nn.device import BATCHES_AT_ONCE, THREADS, use_threads
from service.metrics import BATCH_SIZE, STAGE_SECONDS, WAITING
from service.runtime.base import Runtime


class CallerGone(Exception):
    """Nobody waits for the reply any more."""


class QueueFull(Overloaded):
    """`holds` tells whether any other request to the model would be refused now too."""

    holds: Callable[[], bool]


def worker_threads(count: int, name: str, cores_each: int) -> Executor:
    """Makes a pool whose threads start as they are needed."""
    return ThreadPoolExecutor(count, name, use_threads, (max(cores_each, 1),))


# Shared by all models, so that an idle or deleted one holds none.
_THREADS = worker_threads(64, "inference", THREADS // BATCHES_AT_ONCE)


class _Job(NamedTuple):
    runtime: Runtime
    memory_revision: int  # when it came, since a reply must show every write before it
    query: Any


_Caller = asyncio.Future[InferenceReply]


class Batcher:
    """A queue of short queries, answered `workers` batches at a time. Call it from the event loop only."""

    def __init__(self, name: str, limits: Limits, workers: int = 1, room: float = 1.0) -> None:
        self._name = name
        self._gauge = WAITING.labels(name)
        self._limits = limits
        self._waiting: dict[_Caller, float] = {}  # since when
        self._callers: dict[_Job, list[_Caller]] = {}  # equal queries share one job, until it is answered
        self._running: set[_Job] = set()
        self._workers, self._room = workers, room
        self._draining: list[asyncio.Task[None]] = []

    def submit(self, runtime: Runtime, query: Any) -> asyncio.Future[InferenceReply]:
        """Queues a query, or raises a 429 if the queue is full. Cancel the future to drop the work."""
        if self._is_full():
            error = QueueFull(
                f"as many requests wait for this model as {self._limits.cite('max_waiting')} allows"
            )
            error.holds = (lambda: False) if runtime.caches_replies else self._is_full
            raise error
        job = _Job(runtime, runtime.memory_revision, query)
        caller = asyncio.get_running_loop().create_future()
        self._callers.setdefault(job, []).append(caller)
        self._waiting[caller] = time.perf_counter()
        self._gauge.inc()
        caller.add_done_callback(partial(self._leave, job))
        self._draining = [task for task in self._draining if not task.done()]
        if len(self._draining) < self._workers:
            self._draining.append(asyncio.create_task(self._drain()))
        return caller

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._limits.max_waiting

    def _stop_waiting(self, caller: _Caller) -> float | None:
        since = self._waiting.pop(caller, None)
        if since is not None:
            self._gauge.dec()
        return since

    def _leave(self, job: _Job, caller: _Caller) -> None:
        self._stop_waiting(caller)
        self._callers[job].remove(caller)
        if not self._callers[job]:
            del self._callers[job]

    def _waiting_for(self, job: _Job) -> list[_Caller]:
        return [caller for caller in self._callers.get(job, [])[:] if not caller.done()]

    async def _drain(self) -> None:
        while batch := self._next_batch():
            started = time.perf_counter()
            BATCH_SIZE.labels(self._name).observe(len(batch))
            for caller in chain.from_iterable(map(self._waiting_for, batch)):
                waited = started - (self._stop_waiting(caller) or started)
                STAGE_SECONDS.labels(self._name, "wait").observe(waited)
            self._running.update(batch)
            await self._answer(batch)
            self._running.difference_update(batch)
            STAGE_SECONDS.labels(self._name, "compute").observe(time.perf_counter() - started)

    def _next_batch(self) -> list[_Job]:
        """Takes the oldest jobs that fit in a batch. One batch never spans two versions."""
        batch: list[_Job] = []
        room = self._room
        for job in self._callers:
            if job in self._running or not self._waiting_for(job):
                continue
            room -= job.runtime.batch_share(job.query)
            if batch and (room < 0 or job.runtime is not batch[0].runtime):
                break
            batch.append(job)
        return batch

    async def _answer(self, batch: Sequence[_Job]) -> None:
        def check() -> None:
            if not any(map(self._waiting_for, batch)):
                raise CallerGone

        work = _THREADS.submit(batch[0].runtime.predict, [job.query for job in batch], check)
        try:
            replies = await asyncio.wrap_future(work)
        except CallerGone:
            return  # anyone who has asked the same since is in the next batch
        except Exception as error:
            if len(batch) > 1:  # one caller's failure must not become its neighbours'
                for job in filter(self._waiting_for, batch):
                    await self._answer([job])
            else:
                for caller in self._waiting_for(batch[0]):
                    caller.set_exception(error)
            return
        for job, reply in zip(batch, replies, strict=True):
            for caller in self._waiting_for(job):
                caller.set_result(reply)
