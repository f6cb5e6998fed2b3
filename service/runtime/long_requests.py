"""Answers the requests that would hold others up in a batcher: long arrays, long texts and slow modes."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from everlearn.core.errors import Overloaded
from everlearn.core.settings import Limits
from everlearn.core.wire.inference import InferenceReply
from everlearn.nn.device import BATCHES_AT_ONCE, THREADS
from service.metrics import BATCH_SIZE, STAGE_SECONDS, WAITING
from service.runtime.base import Runtime
from service.runtime.batching import worker_threads
from service.runtime.turns import Check, T, Turns, Usage

_BATCHES_BEGUN = 16  # each keeps a thread and its memory while it is paused


class Work(NamedTuple):
    """One query of a request, and who answers it."""

    model: str
    runtime: Runtime
    query: Any
    share: float  # of a batch
    is_slow: bool


class LongRequests:
    """Cuts each request into batches, which take turns with all other long work. For the event loop only."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._waiting = Counter[str]()
        self._turns = Turns(BATCHES_AT_ONCE)
        self._threads = worker_threads(_BATCHES_BEGUN, "long", THREADS // BATCHES_AT_ONCE)
        self._slow_thread = worker_threads(1, "slow", THREADS)  # its work copies a whole network
        self._coding_threads = worker_threads(BATCHES_AT_ONCE, "coding", 1)

    async def in_turns(self, work: Callable[[Check], T]) -> T:
        """Reads or writes a large body, which on the event loop would stop every other request."""
        return await self._turns.run(self._coding_threads, work, Usage())

    async def answer(self, works: Sequence[Work]) -> list[InferenceReply]:
        """Gives the replies in order, or raises a 429 if the queue is full. Cancel it to drop the work."""
        counts = Counter(work.model for work in works)
        if any(self._waiting[model] >= self._limits.max_waiting for model in counts):
            cited = self._limits.cite("max_waiting")
            raise Overloaded(f"as many long requests wait for this model as {cited} allows")
        room = asyncio.Semaphore(BATCHES_AT_ONCE)  # so that one array can't take every thread
        usage = Usage()
        tasks = [asyncio.create_task(self._answer_batch(batch, room, usage)) for batch in batches_of(works)]
        self._waiting += counts
        try:
            return [reply for replies in await asyncio.gather(*tasks) for reply in replies]
        finally:
            self._waiting -= counts
            for task in tasks:
                task.cancel()

    async def _answer_batch(
        self, batch: list[Work], room: asyncio.Semaphore, usage: Usage
    ) -> Sequence[InferenceReply]:
        gauge, since = WAITING.labels(batch[0].model), time.perf_counter()
        gauge.inc(len(batch))
        try:
            async with room:
                threads = self._slow_thread if batch[0].is_slow else self._threads
                return await self._turns.run(threads, partial(_predict, batch, since), usage)
        finally:
            gauge.dec(len(batch))


def batches_of(works: Sequence[Work]) -> Iterator[list[Work]]:
    batch: list[Work] = []
    room = 1.0
    for work in works:
        share = 1.0 if work.is_slow else work.share
        if batch and (share > room or work.runtime is not batch[0].runtime):
            yield batch
            batch, room = [], 1.0
        batch.append(work)
        room -= share
    yield batch


def _predict(batch: list[Work], since: float, check: Check) -> Sequence[InferenceReply]:
    model, started = batch[0].model, time.perf_counter()
    BATCH_SIZE.labels(model).observe(len(batch))
    STAGE_SECONDS.labels(model, "wait").observe(started - since)
    replies = batch[0].runtime.predict([work.query for work in batch], check)
    STAGE_SECONDS.labels(model, "compute").observe(time.perf_counter() - started)
    return replies
