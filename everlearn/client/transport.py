"""How a server is reached, and which error each of its refusals becomes."""

import json
import os
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral
from typing import Any

import httpx

from everlearn.client import DEFAULT_URL
from everlearn.core import errors
from everlearn.core.errors import EverlearnError, InvalidInput, TimedOut, Unavailable

_BY_STATUS = {
    error.status: error for error in EverlearnError.__subclasses__() if error.__module__ == errors.__name__
} | {502: Unavailable}
_CONNECT_SECONDS = 10


class Unreachable(Unavailable):
    """No connection could be made, or it broke."""


def connection(url: str | None, key: str | None, timeout: float | None) -> dict[str, Any]:
    """Gives the arguments for either of httpx's clients."""
    url = url or os.environ.get("EVERLEARN_URL") or DEFAULT_URL
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise InvalidInput(f"{url!r} is not a server's URL: {error}") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise InvalidInput(f"{url!r} is not a server's URL, such as http://127.0.0.1:8000")
    key = (os.environ.get("EVERLEARN_KEY", "") if key is None else key).strip()
    if not key.isprintable():
        raise InvalidInput("the key holds a control character")  # httpx's own message would quote it
    return {
        "base_url": address,
        "headers": {b"Authorization": f"Bearer {key}".encode()} if key else {},
        "timeout": httpx.Timeout(timeout, connect=min(timeout or _CONNECT_SECONDS, _CONNECT_SECONDS)),
        # A proxy from the environment can't reach this machine's loopback.
        "trust_env": address.host not in ("127.0.0.1", "localhost", "::1"),
    }


def json_bytes(body: Any) -> bytes:
    try:
        return json.dumps(body, allow_nan=False, default=_plain, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"can't be sent as JSON: {error}") from None


def is_problem(response: httpx.Response) -> bool:
    """Whether the refusal is a server's own, and not that of a proxy in front of it."""
    return bool(response.headers.get("content-type") == "application/problem+json")


def refusal(response: httpx.Response) -> EverlearnError:
    """Makes the error that an unsuccessful response stands for."""
    try:
        members = dict(response.json()) if is_problem(response) else {}
    except (TypeError, ValueError):
        members = {}
    detail = members.get("detail") or f"{origin(response.request)} answered {response.status_code}"
    error = _BY_STATUS.get(response.status_code, EverlearnError)(str(detail))
    error.status = response.status_code
    error.members = {name: members[name] for name in members.keys() - {"type", "title", "status", "detail"}}
    return error


def failure(error: httpx.RequestError) -> EverlearnError:
    """Makes the error for a request that got no response."""
    if isinstance(error, httpx.ReadTimeout):
        return TimedOut(f"{origin(error.request)} did not answer in time")
    cause = str(error) or type(error).__name__
    return Unreachable(f"can't reach a server at {origin(error.request)} ({cause})")


def origin(request: httpx.Request) -> str:
    """Names a request's server, without any password in its URL."""
    return f"{request.url.scheme}://{request.url.netloc.decode()}"


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal) and value.is_finite():
        return f"{value:f}"  # as text, which the server speaks as it does a number, with these very digits
    if isinstance(value, Integral):  # numpy's
        return int(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{errors.excerpt(repr(value))} is not text, a finite number, a list or a dict")
