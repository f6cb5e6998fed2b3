"""Refuses a request for a full line before the framework sees it.

Refusals and models share the interpreter, so under a flood the time spared here goes to replies.
"""

import json
from contextlib import suppress
from typing import NamedTuple

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from everlearn.core.examples import Kind
from everlearn.kinds import KINDS
from service.http.problems import problem_for
from service.runtime.dispatch import Dispatcher

# Not `/generate`, which answers known shapes however long the line is.
_KINDS = {"/classify": Kind.CLASSIFICATION, "/answer": Kind.QA}
_MAX_BYTES = 16_384


class Shedder:
    def __init__(self, app: ASGIApp, dispatcher: Dispatcher) -> None:
        self._app, self._dispatcher = app, dispatcher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind = _KINDS.get(scope.get("path", ""))
        if not kind or scope.get("method") != "POST" or not (refusals := self._dispatcher.refusals()):
            await self._app(scope, receive, send)
            return
        first = [await receive()]
        if error := refusals.get(_model_in(first[0], KINDS[kind].default_model)):
            scope["route"] = _Route(scope["path"])
            await problem_for(error, scope["path"])(scope, receive, send)
            return

        async def from_the_start() -> Message:
            return first.pop() if first else await receive()

        await self._app(scope, from_the_start, send)


class _Route(NamedTuple):
    path: str  # for the metrics


def _model_in(message: Message, default: str) -> str:
    """Empty for all but one small request, which leaves the rest to the route."""
    body = message.get("body", b"")
    if len(body) <= _MAX_BYTES and not message.get("more_body"):
        with suppress(ValueError, AttributeError, RecursionError):
            return str(json.loads(body).get("model") or default)
    return ""
