"""Runs the stored evaluations in the background. Any server may take one up where another left it."""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from everlearn.core.errors import Conflict, EverlearnError, Outage, Overloaded, safe_message
from everlearn.core.examples import Kind
from everlearn.core.priority import background_priority, yield_to_requests
from everlearn.core.wire.inference import InferenceReply
from memory_store import evaluation_queue as queue
from memory_store.database import Database, T
from memory_store.evaluation_queue import Lease, LeaseLost
from service.evaluation.asking import BATCH_ROWS, Asker
from service.evaluation.kinds import EVALUATIONS
from service.evaluation.results import judged
from service.evaluation.spec import Json
from service.runtime.dispatch import Caller, Dispatcher
from service.runtime.kinds import SERVING
from service.runtime.registry import Registry

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_TURN_SECONDS = 20.0  # then a waiting evaluation has its turn, so that a long one holds no other up


class EvaluationRunner:
    """Runs one evaluation at a time. Its requests go through the dispatcher, and take turns as any do."""

    def __init__(
        self, database: Database, registry: Registry, dispatcher: Dispatcher, lease_seconds: float
    ) -> None:
        self._database = database
        self._registry = registry
        self._dispatcher = dispatcher
        self._lease_seconds = lease_seconds
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """Looks for work now, and not at the next poll. Call it from the event loop."""
        self._woken.set()

    async def run(self) -> None:
        """Runs until it is cancelled."""
        while True:
            self._woken.clear()
            try:
                if await self._take_turn():
                    continue
            except (LeaseLost, Outage, Overloaded):
                pass  # what is unfinished waits in SQL
            except Exception as error:
                log.error("can't run evaluations: %s", safe_message(error), exc_info=True)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _POLL_SECONDS)

    async def _take_turn(self) -> bool:
        """Works on a waiting evaluation for a while. False if there is none."""
        is_any = await self._read(queue.is_any_waiting)
        lease = await self._write(queue.claim, self._lease_seconds) if is_any else None
        if lease is None:
            return False
        working, renewing = asyncio.create_task(self._work(lease)), asyncio.create_task(self._renew(lease))
        try:
            done, _ = await asyncio.wait([working, renewing], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.gather(*done)
        finally:
            working.cancel()
            renewing.cancel()
            with suppress(LeaseLost, Outage):
                await self._write(queue.release, lease)
        return True

    async def _renew(self, lease: Lease) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 3)
            with suppress(Outage):
                await self._write(queue.renew, lease, self._lease_seconds)

    async def _work(self, lease: Lease) -> None:
        try:
            if await self._ask_rows(lease):
                await asyncio.to_thread(self._judge, lease)
        except (LeaseLost, Outage, Overloaded):
            raise
        except Exception as error:
            is_bug = not isinstance(error, EverlearnError)
            log.warning(
                "evaluation %d failed: %s", lease.evaluation.id, type(error).__name__, exc_info=is_bug
            )
            await self._write(queue.fail, lease, safe_message(error))

    async def _ask_rows(self, lease: Lease) -> bool:
        """Asks and stores one batch after another. True once every row has its replies."""
        asker, until, last = self._asker(lease), time.monotonic() + _TURN_SECONDS, 0
        while time.monotonic() < until:
            waiting = await self._read(queue.unasked, lease, last, BATCH_ROWS)
            if not waiting.entries:
                return True
            # After the snapshot, so that no reply comes from what was forgotten before it.
            await asyncio.to_thread(self._registry.catch_up, asker.model)
            batch = next(asker.batches(waiting.entries))
            if await self._write(queue.store_replies, lease, waiting, await asker.replies(batch)):
                last = batch[-1].position or 0
        return False

    def _asker(self, lease: Lease) -> Asker:
        evaluation = lease.evaluation
        kind, caller = Kind(evaluation.kind), Caller(gone=asyncio.Event().wait)

        async def ask(requests: list[Json]) -> list[Json]:
            replies = await self._dispatcher.infer(SERVING[kind].request, requests, caller)
            return [reply.model_dump() for reply in cast(list[InferenceReply], replies)]

        versions = [one for one in (evaluation.version, evaluation.against) if one is not None]
        return Asker(EVALUATIONS[kind], evaluation.model, versions, evaluation.options, ask)

    def _judge(self, lease: Lease) -> None:
        """Ends the evaluation, unless something was forgotten meanwhile. Its next turn then judges again."""
        with self._database.read() as connection:
            snapshot = queue.all_rows(connection, lease)
        if not snapshot.entries:
            raise Conflict("all its rows have been forgotten")
        spec = EVALUATIONS[Kind(lease.evaluation.kind)]
        with background_priority():
            replies = [json.loads(one or "") for one in yield_to_requests(snapshot.replies)]
            results, rows = judged(spec, snapshot.entries, replies, lease.evaluation.options)
        self._database.apply(queue.finish, lease, snapshot, results, rows)

    async def _read(self, query: Callable[..., T], *arguments: Any) -> T:
        def read() -> T:
            with self._database.read() as connection:
                return query(connection, *arguments)

        return await asyncio.to_thread(read)

    async def _write(self, change: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.to_thread(lambda: self._database.apply(change, *arguments))
