"""The one way in for inference: from requests' fields to replies."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from everlearn.core.errors import InvalidInput, NotFound, Overloaded, TimedOut, TooLarge, excerpt
from everlearn.core.priority import serving_request
from everlearn.core.settings import Limits
from everlearn.core.validation import validated
from everlearn.core.wire.inference import InferenceReply
from everlearn.kinds import KINDS
from everlearn.nn.device import BATCHES_AT_ONCE, batch_scale
from memory_store import scope
from service.runtime.base import InferenceRequest, Runtime
from service.runtime.batching import Batcher, CallerGone
from service.runtime.long_requests import LongRequests, Work
from service.runtime.registry import LoadedVersion, Registry
from service.runtime.turns import Check, T

OnReply = Callable[[InferenceRequest, InferenceReply], None]
_Checked = tuple[InferenceRequest, Any]  # with its query

_SHORT_ARRAY = 0.25  # of a batch
_MAX_VERSIONS_HELD = 4


class Caller(NamedTuple):
    """What the transport knows of a request."""

    gone: Callable[[], Awaitable[object]]  # returns if nobody waits any more
    may_list_models: bool = True
    has_large_body: bool = False


class Dispatcher:
    """Checks requests, finds the version for each, and answers it from a cache, in a batch or in turns."""

    def __init__(self, registry: Registry, limits: Limits, on_reply: OnReply) -> None:
        self._registry = registry
        self._on_reply = on_reply
        self._limits = limits
        self._batchers = WeakValueDictionary[str, Batcher]()  # only its work keeps one alive
        self._long = LongRequests(limits)
        self._held = Counter[Runtime]()

    async def infer(
        self, form: type[InferenceRequest], body: Any, caller: Caller
    ) -> InferenceReply | list[InferenceReply]:
        """Answers a request, or a list of them in order."""
        in_array = isinstance(body, list)
        checked = await self.in_turns_if(caller.has_large_body, partial(self._checked, form, body))
        timeout_ms = min((request.timeout_ms for request, _ in checked if request.timeout_ms), default=None)
        try:
            async with asyncio.timeout(timeout_ms / 1000) if timeout_ms else nullcontext():
                with ExitStack() as in_use:
                    replies = await self._answer(await self._works(checked, in_array, caller, in_use), caller)
        except TimeoutError:
            raise TimedOut(f"there was no reply within timeout_ms ({timeout_ms:g})") from None
        for (request, _), reply in zip(checked, replies, strict=True):
            self._on_reply(request, reply)
        return replies if in_array else replies[0]

    async def in_turns_if(self, is_long: bool, work: Callable[[Check], T]) -> T:
        """Does work on a request's or a reply's body: at once, or if it is long, in turns."""
        return await self._long.in_turns(work) if is_long else work(lambda: None)

    async def version(self, name: str, number: int | None, may_list_models: bool) -> LoadedVersion:
        """Gives a model's live or numbered version."""
        scope.check(name)
        try:
            return await self._registry.version(name, number)
        except NotFound:
            if may_list_models:
                raise
            wanted = "" if number is None else f", or it has no version {number}"
            raise NotFound(f"unknown model {excerpt(name)}{wanted}") from None

    def _checked(self, form: type[InferenceRequest], body: Any, check: Check) -> list[_Checked]:
        in_array = isinstance(body, list)
        if in_array and len(body) > self._limits.max_batch:
            raise TooLarge(f"the array has more requests than {self._limits.cite('max_batch')}")
        checked = []
        for index, fields in enumerate(body if in_array else [body]):
            check()
            with _naming_index(index, in_array):
                request = validated(form, fields)
                checked.append((request, request.query(self._limits)))
        if len(checked) > 1 and sum(one.chars_to_read for one, _ in checked) > self._limits.max_batch_chars:
            raise TooLarge(
                f"the array has more characters to read than {self._limits.cite('max_batch_chars')}"
            )
        return checked

    async def _works(
        self, checked: Sequence[_Checked], in_array: bool, caller: Caller, in_use: ExitStack
    ) -> list[Work]:
        versions: dict[object, LoadedVersion] = {}  # taken once, so that a swap can't split an array
        works = []
        for index, (request, query) in enumerate(checked):
            name = request.model or KINDS[request.kind].default_model
            key = (name, request.version)
            with _naming_index(index, in_array):
                loaded = versions.get(key) or await self.version(*key, caller.may_list_models)
                if loaded.kind is not request.kind:
                    raise InvalidInput(f"{name!r} is a {loaded.kind} model, not a {request.kind} model")
            is_numbered = request.version is not None and key not in versions
            if is_numbered and loaded is not self._registry.live(name):
                in_use.enter_context(self._holding(loaded.runtime))
            versions[key] = loaded
            share = loaded.runtime.batch_share(query)
            works.append(Work(name, loaded.runtime, query, share, request.is_slow))
        return works

    @contextmanager
    def _holding(self, runtime: Runtime) -> Iterator[None]:
        """Counts a version that is not live, which its requests keep in memory."""
        held = Counter([runtime])
        if len(self._held + held) > _MAX_VERSIONS_HELD:
            raise Overloaded(f"requests may use {_MAX_VERSIONS_HELD} versions that are not live, at one time")
        self._held += held
        try:
            yield
        finally:
            self._held -= held

    async def _answer(self, works: Sequence[Work], caller: Caller) -> list[InferenceReply]:
        answered: dict[int, InferenceReply] = {}
        if sum(work.share for work in works) <= 1:  # for more, even a cache would hold the event loop up
            cached = (work.runtime.cached_reply(work.query) for work in works)
            answered = {index: reply for index, reply in enumerate(cached) if reply}
        if left := {index: work for index, work in enumerate(works) if index not in answered}:
            answer = self._in_batches if _is_short(list(left.values())) else self._in_turns
            answered |= zip(left, await answer(list(left.values()), caller), strict=True)
        return [answered[index] for index in range(len(works))]

    async def _in_batches(self, works: Sequence[Work], caller: Caller) -> list[InferenceReply]:
        waiting: list[asyncio.Future[InferenceReply]] = []
        try:
            for work in works:
                batcher = self._batchers.get(work.model) or Batcher(
                    work.model, self._limits, BATCHES_AT_ONCE, batch_scale(self._registry.device)
                )
                self._batchers[work.model] = batcher
                waiting.append(batcher.submit(work.runtime, work.query))
            with serving_request():
                return await _unless_gone(waiting, caller, self._limits)
        finally:
            for future in waiting:
                future.cancel()

    async def _in_turns(self, works: Sequence[Work], caller: Caller) -> list[InferenceReply]:
        task = asyncio.create_task(self._long.answer(works))
        try:
            return (await _unless_gone([task], caller, self._limits))[0]
        finally:
            task.cancel()


def _is_short(works: Sequence[Work]) -> bool:
    """Tells whether others could share a batch with these, or wait for it, and hardly notice."""
    room = 1 if len(works) == 1 else _SHORT_ARRAY
    return sum(work.share for work in works) <= room and not any(work.is_slow for work in works)


@contextmanager
def _naming_index(index: int, in_array: bool) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, NotFound) as error:
        if in_array:
            raise InvalidInput(f"request at index {index}: {error}", index=index) from None
        raise


async def _unless_gone(futures: Sequence[asyncio.Future[T]], caller: Caller, limits: Limits) -> list[T]:
    everything = asyncio.gather(*futures, return_exceptions=True)
    gone: asyncio.Future[Any] = asyncio.ensure_future(caller.gone())
    try:
        done, _ = await asyncio.wait(
            [everything, gone], timeout=limits.max_request_seconds, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        gone.cancel()
    if not done:
        raise TimedOut(f"there was no reply within as many seconds as {limits.cite('max_request_seconds')}")
    if not everything.done():
        raise CallerGone
    return [future.result() for future in futures]
