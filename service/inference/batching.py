"""Batches with no timer: whatever arrives while one batch runs makes up the next."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from everlearn.errors import Overloaded
from everlearn.models.device import use_all_threads
from everlearn.settings import Limits
from service.inference.replier import InferenceReply, Replier
from service.metrics import BATCH_SIZE, STAGE_SECONDS, WAITING

_BATCH_SIZE = 32


class CallerGone(Exception):
    pass


class _Job(NamedTuple):
    replier: Replier
    query: Any
    reply: asyncio.Future[InferenceReply]
    since: float


class Lane:
    """A line of queries, with one thread to answer them. Call it from the event loop only."""

    def __init__(self, name: str, limits: Limits, batch_size: int = _BATCH_SIZE) -> None:
        self._name = name
        WAITING.labels(name).set_function(lambda: len(self._waiting))
        self._limits = limits
        self._batch_size = batch_size
        self._waiting: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="inference", initializer=use_all_threads)
        self._draining: asyncio.Task[None] | None = None

    def submit(self, replier: Replier, query: Any) -> asyncio.Future[InferenceReply]:
        """Cancel the future to drop the work."""
        if len(self._waiting) >= self._limits.max_waiting:
            self._waiting = deque(job for job in self._waiting if not job.reply.done())
        if len(self._waiting) >= self._limits.max_waiting:
            raise Overloaded(
                f"as many requests wait for this model as {self._limits.cite('max_waiting')} allows"
            )
        job = _Job(replier, query, asyncio.get_running_loop().create_future(), time.perf_counter())
        self._waiting.append(job)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return job.reply

    async def _drain(self) -> None:
        while batch := self._next_batch():
            started = time.perf_counter()
            BATCH_SIZE.labels(self._name).observe(len(batch))
            for job in batch:
                STAGE_SECONDS.labels(self._name, "wait").observe(started - job.since)
            await self._answer(batch)
            STAGE_SECONDS.labels(self._name, "compute").observe(time.perf_counter() - started)

    def _next_batch(self) -> list[_Job]:
        """One batch never spans two versions."""
        batch: list[_Job] = []
        while self._waiting and len(batch) < self._batch_size:
            if batch and self._waiting[0].replier is not batch[0].replier:
                break
            if not (job := self._waiting.popleft()).reply.done():
                batch.append(job)
        return batch

    async def _answer(self, batch: Sequence[_Job]) -> None:
        def check() -> None:
            if all(job.reply.done() for job in batch):
                raise CallerGone

        queries = [job.query for job in batch]
        try:
            replies = await asyncio.wrap_future(self._thread.submit(batch[0].replier.replies, queries, check))
        except Exception as error:
            if len(batch) > 1:  # one caller's failure must not become its neighbours'
                for job in batch:
                    if not job.reply.done():
                        await self._answer([job])
            elif not batch[0].reply.done():
                batch[0].reply.set_exception(error)
            return
        for job, reply in zip(batch, replies, strict=True):
            if not job.reply.done():
                job.reply.set_result(reply)
