"""Bodies: read within the limits while they stream in, and if large, parsed and written in turns.

The routes parse their own JSON, since the framework's parser would turn 12.50 into 12.5.
"""

import json
from collections.abc import Sized
from typing import Any

from fastapi import Depends, Request, Response
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.types import Message, Receive

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.core.validation import Strict, validated
from service.http.context import Context, services_of
from service.runtime.turns import Check

_LARGE_BYTES = 16 * 1024  # up to here, a body is read in a few milliseconds
_LONG_LIST = 16
_MAX_REPLY_GROWTH = 16  # with `explain`, a reply holds stored passages


def limited(request: Request, limits: Limits, name: str, allowance: int = 0) -> Request:
    """Wraps a request so that reading its body raises as soon as it passes the limit called `name`."""
    room = getattr(limits, name) + allowance
    declared = request.headers.get("content-length", "")

    async def receive() -> Message:
        nonlocal room
        message = await request.receive()
        room -= len(message.get("body", b""))
        if room < 0:
            raise too_large()
        return message

    def too_large() -> TooLarge:
        return TooLarge(f"the request has more bytes than {limits.cite(name)}")

    if declared.isdecimal() and int(declared) > room:
        raise too_large()
    return Request(request.scope, receive)


def replaying(read: Message, receive: Receive) -> Receive:
    """Gives a message that was read ahead, and then those that follow it."""
    unread = [read]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


def is_large(request: Request) -> bool:
    """Tells whether the body that `parsed` was given is too large to work through on the event loop."""
    return getattr(request.state, "body_bytes", 0) > _LARGE_BYTES


async def parsed(request: Request, body: bytes) -> Any:
    """Parses a request's JSON."""
    services = await services_of(request)
    request.state.body_bytes = len(body)
    return await services.dispatcher.in_turns_if(is_large(request), lambda _: _parse(body, services.settings))


def _parse(body: bytes, limits: Limits) -> Any:
    if not body.strip():
        raise InvalidInput("the request has no body; send JSON")
    try:
        return parse_json(body.decode(json.detect_encoding(body)), limits)
    except UnicodeDecodeError as error:
        raise InvalidInput(f"the body is not {error.encoding} text, at byte {error.start}") from None


async def json_body(request: Request, limits: Limits) -> Any:
    return await parsed(request, await limited(request, limits, "max_request_bytes").body())


def json_form(form: type[Strict], required: bool = True) -> Any:
    """Makes the dependency that gives a route its body as a checked `form`."""

    async def read(request: Request, services: Context) -> Strict:
        body = await limited(request, services.settings, "max_request_bytes").body()
        return validated(form, await parsed(request, body) if required or body.strip() else {})

    return Depends(read)


async def json_response(request: Request, content: Any) -> Response:
    """Writes a reply, or a list of them."""
    if not isinstance(content, list):
        return Response(to_json(content), media_type="application/json")
    services = await services_of(request)
    limits = services.settings

    def write(check: Check) -> bytes:
        parts, room = [], _MAX_REPLY_GROWTH * limits.max_request_bytes
        for one in content:
            check()
            parts.append(to_json(one))
            room -= len(parts[-1])
            if room < 0:
                cited = limits.cite("max_request_bytes")
                raise TooLarge(f"the replies have more bytes than {_MAX_REPLY_GROWTH} times {cited}")
        return b"[%b]" % b",".join(parts)

    body = await services.dispatcher.in_turns_if(is_long(content), write)
    return Response(body, media_type="application/json")


def is_long(replies: Sized) -> bool:
    """Tells whether there are too many replies to write on the event loop."""
    return len(replies) > _LONG_LIST


def documented(form: type[BaseModel], or_array: bool = False, required: bool = True) -> dict[str, Any]:
    """Describes for OpenAPI a body that its route parses by itself."""
    schema = form.model_json_schema()
    if or_array:
        schema = {"anyOf": [schema, {"type": "array", "items": schema}]}
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}}
