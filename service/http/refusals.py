"""Repeats a 429 for as long as its queue stays full, without running the application for each request.

Under a flood, the framework's work on refused requests would take half the time from those that got in.
Only the batcher decides to refuse. Its reply is repeated to the same caller, for the same route and model.
"""

import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from pydantic_core import from_json
from starlette.responses import Response

from service.http.observing import id_for
from service.metrics import REQUESTS

_SECONDS = 1.0  # after which a caller's key is checked again
_MAX_KEPT, _MAX_BODY_BYTES = 256, 2_000  # a longer request may be meant for another queue
# All that decides whether a caller is let in.
_IDENTIFYING = {b"authorization", b"host", b"origin", b"sec-fetch-site"}


class _Refusal(NamedTuple):
    head: bytes
    body: bytes
    is_still_full: Callable[[], bool]
    until: float


class Refusals:
    """Use it from the event loop only."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, _Refusal] = {}
        self._until = 0.0

    @property
    def are_recent(self) -> bool:
        if self._kept and time.monotonic() > self._until:
            self._kept.clear()
        return bool(self._kept)

    def remember(
        self, scope: Any, fields: Any, response: Response, is_still_full: Callable[[], bool]
    ) -> None:
        if key := _key(scope, fields):
            if len(self._kept) >= _MAX_KEPT:
                self._kept.clear()
            head = b"".join(b"%b: %b\r\n" % header for header in response.raw_headers)
            self._until = time.monotonic() + _SECONDS
            self._kept[key] = _Refusal(head, bytes(response.body), is_still_full, self._until)

    def repeated(self, scope: Any, body: bytes) -> bytes | None:
        """Gives the whole reply to a request, if one like it was just refused and the queue is still full."""
        try:
            refusal = len(body) <= _MAX_BODY_BYTES and self._kept.get(_key(scope, from_json(body)))
        except ValueError:
            return None
        if not refusal or time.monotonic() > refusal.until or not refusal.is_still_full():
            return None
        REQUESTS.labels(scope["path"], 429).inc()
        given = dict(scope["headers"]).get(b"x-request-id", b"").decode("latin-1")
        parts = refusal.head, id_for(given).encode(), refusal.body
        return b"HTTP/1.1 429 Too Many Requests\r\n%bx-request-id: %b\r\n\r\n%b" % parts


def _key(scope: Any, fields: Any) -> Hashable:
    if not isinstance(fields, dict) or not isinstance(model := fields.get("model"), str | None):
        return None
    if "adaptation" in fields:  # `full` has a queue of its own
        return None
    caller = tuple(header for header in scope["headers"] if header[0] in _IDENTIFYING)
    return scope["method"], scope["path"], model, caller
