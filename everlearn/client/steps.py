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
from everlearn.core.errors import EverlearnError

T = TypeVar("T")
ReplyT = TypeVar("ReplyT", bound=BaseModel)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
_LONGEST_RETRY_AFTER = 60.0  # past it, the caller had better know
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


@dataclass
class Call:
    """A request that is safe to repeat. Its client sends back the response, or the error that it met."""

    method: str
    path: str
    arguments: dict[str, Any] = field(default_factory=dict)  # httpx's
    in_doubt: bool = False  # whether a try that failed may have taken effect


@dataclass(frozen=True)
class Pause:
    seconds: float


@dataclass(frozen=True)
class Tell:
    """What the caller's callback returned, which an async client awaits if it can."""

    result: object


Steps = Generator[Call | Pause | Tell, Any, T]


def post(path: str, body: Any, headers: dict[str, str] | None = None) -> Call:
    headers = {"Content-Type": "application/json"} | (headers or {})
    return Call("POST", path, {"content": transport.encoded(body), "headers": headers})


class Caller:
    """The base of the operations."""

    def __init__(self, retries: int) -> None:
        self._retries = retries

    def _ask(self, call: Call, form: type[ReplyT]) -> Steps[ReplyT]:
        response = yield from self._send(call)
        try:
            return form.model_validate_json(response.content)
        except ValidationError:
            raise EverlearnError(
                f"{transport.origin(response.request)} did not answer as Everlearn does"
            ) from None

    def _send(self, call: Call) -> Steps[httpx.Response]:
        tries = 0
        while True:
            outcome: httpx.Response | httpx.RequestError = yield call
            if isinstance(outcome, httpx.RequestError):
                error, may_pass, asked = transport.failure(outcome), True, 0.0
                had_no_effect = isinstance(outcome, _NEVER_SENT)
            elif outcome.is_success:
                return outcome
            else:
                error, asked = transport.refusal(outcome), _retry_after(outcome)
                # The server's own 504 is the caller's `timeout_ms`.
                may_pass = error.status in (429, 502, 503) or (
                    error.status == 504 and not transport.is_problem(outcome)
                )
                had_no_effect = error.status < 500
            if not may_pass or tries >= self._retries or asked > _LONGEST_RETRY_AFTER:
                raise error
            call.in_doubt |= not had_no_effect
            backoff = min(_FIRST_PAUSE * 2 ** min(tries, 10), _LONGEST_PAUSE)
            yield Pause(asked + backoff * random.uniform(0.5, 1))
            tries += 1


def _retry_after(response: httpx.Response) -> float:
    given = response.headers.get("retry-after", "")
    if given.isdecimal():
        return float(given)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds(), 0.0)
    return 0.0
