"""The steps that an operation yields, and the one place that decides whether to try again."""

import random
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from everlearn.client import transport
from everlearn.core.errors import EverlearnError, NotFound
from everlearn.core.wire.base import Page

T = TypeVar("T")
ReplyT = TypeVar("ReplyT", bound=BaseModel)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
_LONGEST_RETRY_AFTER = 60.0  # past it, the caller had better know
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


@dataclass
class Call:
    """A request to send. The client sends back the response, or the error that it met."""

    method: str
    path: str
    arguments: dict[str, Any] = field(default_factory=dict)  # httpx's
    is_idempotent: bool = True  # if not, it is repeated only after a try that surely had no effect
    may_have_applied: bool = False  # whether a try that failed may have taken effect


@dataclass(frozen=True)
class Pause:
    seconds: float


@dataclass(frozen=True)
class CallbackResult:
    """What the caller's callback returned, which an async client awaits if it can."""

    result: object


Steps = Generator[Call | Pause | CallbackResult, Any, T]


def post(path: str, body: Any, headers: dict[str, str] | None = None) -> Call:
    headers = {"Content-Type": "application/json"} | (headers or {})
    return Call("POST", path, {"content": transport.json_bytes(body), "headers": headers})


class Caller:
    """The base of the operations."""

    def __init__(self, retries: int) -> None:
        self._retries = retries

    def ask(self, call: Call, form: type[ReplyT]) -> Steps[ReplyT]:
        """Sends a call, as often as is needed and allowed, and parses its reply."""
        response = yield from self._send(call)
        try:
            return form.model_validate_json(response.content)
        except ValidationError:
            server = transport.origin(response.request)
            raise EverlearnError(f"{server} did not answer as Everlearn does") from None

    def _all_pages(self, path: str, form: type[Page[T]], **parameters: Any) -> Steps[list[T]]:
        found: list[T] = []
        cursor: str | None = "0"
        while cursor:
            page = yield from self.ask(Call("GET", path, {"params": parameters | {"cursor": cursor}}), form)
            found += page.items
            cursor = page.next
        return found

    def _delete(self, path: str, form: type[ReplyT] | None = None) -> Steps[ReplyT | None]:
        """Gives None for a 404 on a later try, since our own first try may have deleted it."""
        call = Call("DELETE", path)
        try:
            if form:
                return (yield from self.ask(call, form))
            yield from self._send(call)
        except NotFound:
            if not call.may_have_applied:
                raise
        return None

    def _send(self, call: Call) -> Steps[httpx.Response]:
        tries = 0
        while True:
            outcome: httpx.Response | httpx.RequestError = yield call
            if isinstance(outcome, httpx.RequestError):
                error = transport.failure(outcome)
                is_transient = True
                had_no_effect = isinstance(outcome, _NEVER_SENT)
            elif outcome.is_success:
                return outcome
            else:
                error = transport.refusal(outcome)
                # The server's own 504 is the caller's `timeout_ms`.
                is_proxy_timeout = error.status == 504 and not transport.is_problem(outcome)
                is_transient = error.status in (429, 502, 503) or is_proxy_timeout
                had_no_effect = error.status < 500
            retry_after = _retry_after(outcome) if isinstance(outcome, httpx.Response) else 0.0
            may_repeat = is_transient and (call.is_idempotent or had_no_effect)
            if not may_repeat or tries >= self._retries or retry_after > _LONGEST_RETRY_AFTER:
                raise error
            call.may_have_applied |= not had_no_effect
            backoff = min(_FIRST_PAUSE * 2 ** min(tries, 10), _LONGEST_PAUSE)
            yield Pause(retry_after + backoff * random.uniform(0.5, 1))
            tries += 1


def _retry_after(response: httpx.Response) -> float:
    given = response.headers.get("retry-after", "")
    if given.isdecimal():
        return float(given)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds(), 0.0)
    return 0.0
