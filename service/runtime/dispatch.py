"""The one way in for inference: from requests' fields to replies."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from everlearn.core.errors import InvalidInput, NotFound, TimedOut, TooLarge
from everlearn.core.priority import serving_request
from everlearn.core.settings import Limits
from everlearn.core.validation import validated
from everlearn.core.wire.inference import InferenceReply
from everlearn.kinds import KINDS
from everlearn.nn.device import BATCHES_AT_ONCE
from service.runtime.base import InferenceRequest
from service.runtime.batching import Batcher, CallerGone
from service.runtime.registry import LoadedVersion, Registry

OnReply = Callable[[InferenceRequest, InferenceReply], None]


class Dispatcher:
    """Checks requests, finds the version for each, and answers it from a cache or in a batch."""

    def __init__(self, registry: Registry, limits: Limits, on_reply: OnReply) -> None:
        self._registry = registry
        self._on_reply = on_reply
        self._limits = limits
        self._batchers: dict[str, Batcher] = {}
        self._slow_batcher = Batcher("(full adaptation)", limits, batches=False)

    async def infer(
        self, form: type[InferenceRequest], body: Any, caller_gone: Callable[[], Awaitable[object]]
    ) -> InferenceReply | list[InferenceReply]:
        """Answers a request, or a list of them in order. `caller_gone` returns if nobody waits any more."""
        in_array = isinstance(body, list)
        if in_array and len(body) > self._limits.max_batch:
            raise TooLarge(f"the array has more requests than {self._limits.cite('max_batch')}")
        checked = []
        for index, fields in enumerate(body if in_array else [body]):
            with _naming_index(index, in_array):
                request = validated(form, fields)
                checked.append((request, request.query(self._limits)))
        timeout_ms = min((request.timeout_ms for request, _ in checked if request.timeout_ms), default=None)
        try:
            async with asyncio.timeout(timeout_ms / 1000) if timeout_ms else nullcontext():
                replies = await self._answer(checked, in_array, caller_gone)
        except TimeoutError:
            raise TimedOut(f"there was no reply within timeout_ms ({timeout_ms:g})") from None
        for (request, _), reply in zip(checked, replies, strict=True):
            self._on_reply(request, reply)
        return replies if in_array else replies[0]

    async def _answer(
        self,
        checked: Sequence[tuple[InferenceRequest, Any]],
        in_array: bool,
        caller_gone: Callable[[], Awaitable[object]],
    ) -> list[InferenceReply]:
        versions: dict[object, LoadedVersion] = {}  # taken once, so that a swap can't split an array
        answered: dict[int, InferenceReply] = {}
        waiting: dict[int, asyncio.Future[InferenceReply]] = {}
        try:
            for index, (request, query) in enumerate(checked):
                name = request.model or KINDS[request.kind].default_model
                key = (name, request.version)
                with _naming_index(index, in_array):
                    loaded = versions.get(key) or await self._registry.version(*key)
                    if loaded.kind is not request.kind:
                        raise InvalidInput(f"{name!r} is a {loaded.kind} model, not a {request.kind} model")
                versions[key] = loaded
                if reply := loaded.runtime.cached_reply(query):
                    answered[index] = reply
                else:
                    batcher = self._slow_batcher if request.is_slow else self._batcher(name)
                    waiting[index] = batcher.submit(loaded.runtime, query)
            if waiting:
                with nullcontext() if any(request.is_slow for request, _ in checked) else serving_request():
                    replies = await _unless_gone(list(waiting.values()), caller_gone)
                answered |= zip(waiting, replies, strict=True)
        finally:
            for future in waiting.values():
                future.cancel()
        return [answered[index] for index in range(len(checked))]

    def _batcher(self, model: str) -> Batcher:
        if model not in self._batchers:
            self._batchers[model] = Batcher(model, self._limits, workers=BATCHES_AT_ONCE)
        return self._batchers[model]


@contextmanager
def _naming_index(index: int, in_array: bool) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, NotFound) as error:
        if in_array:
            raise InvalidInput(f"request at index {index}: {error}", index=index) from None
        raise


async def _unless_gone(
    futures: list[asyncio.Future[InferenceReply]], caller_gone: Callable[[], Awaitable[object]]
) -> list[InferenceReply]:
    everything = asyncio.gather(*futures, return_exceptions=True)
    gone: asyncio.Future[Any] = asyncio.ensure_future(caller_gone())
    try:
        await asyncio.wait([everything, gone], return_when=asyncio.FIRST_COMPLETED)
    finally:
        gone.cancel()
    if not everything.done():
        raise CallerGone
    return [future.result() for future in futures]
