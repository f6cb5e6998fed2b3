"""Gives each request an id, counts and times it, and logs it by its route, which holds no user's text."""

import logging
import random
import re
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from everlearn.core.logs import request_id
from service.metrics import REQUEST_SECONDS, REQUESTS

log = logging.getLogger(__name__)

_draws = random.Random()
_FIT_FOR_A_LOG = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_CHANGING = ("/tasks", "/models", "/memory", "/review", "/keys")


def id_for(given: str) -> str:
    """A new id is no secret. It is drawn with no system call, which would hand Python to another thread."""
    return given if _FIT_FOR_A_LOG.fullmatch(given) else _draws.randbytes(16).hex()


class ObservabilityMiddleware:
    def __init__(self, app: ASGIApp, logs_every_request: bool) -> None:
        self._app = app
        self._logs_every_request = logs_every_request

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id.set(id_for(Headers(scope=scope).get("x-request-id", "")))
        started = time.perf_counter()
        status = 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.get().encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            seconds = time.perf_counter() - started
            REQUESTS.labels(route, status).inc()
            REQUEST_SECONDS.labels(route).observe(seconds)
            is_a_change = scope["method"] != "GET" and route.startswith(_CHANGING)
            # A flood of refusals is counted, and not logged: that would take the time of those who got in.
            is_a_failure = status >= 400 and status != 429 and route != "/readyz"
            if self._logs_every_request or is_a_change or is_a_failure:
                log.info("%s %s: %d in %.1f ms", scope["method"], route, status, 1000 * seconds)
