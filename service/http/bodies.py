"""Request bodies, read within the limits while they stream in.

The routes parse their own JSON, since the framework's parser would turn 12.50 into 12.5.
"""

import json
from typing import Any

from fastapi import Depends, Request
from pydantic import BaseModel
from starlette.types import Message

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.core.validation import Strict, validated
from service.http.context import Context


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


def parse_body(body: bytes, limits: Limits) -> Any:
    if not body.strip():
        raise InvalidInput("the request has no body; send JSON")
    try:
        return parse_json(body.decode(json.detect_encoding(body)), limits)
    except UnicodeDecodeError as error:
        raise InvalidInput(f"the body is not {error.encoding} text, at byte {error.start}") from None


async def json_body(request: Request, limits: Limits) -> Any:
    return parse_body(await limited(request, limits, "max_request_bytes").body(), limits)


def json_form(form: type[Strict], required: bool = True) -> Any:
    """Makes the dependency that gives a route its body as a checked `form`."""

    async def read(request: Request, services: Context) -> Strict:
        body = await limited(request, services.settings, "max_request_bytes").body()
        return validated(form, parse_body(body, services.settings) if required or body.strip() else {})

    return Depends(read)


def documented(form: type[BaseModel], or_array: bool = False, required: bool = True) -> dict[str, Any]:
    """Describes for OpenAPI a body that its route parses by itself."""
    schema = form.model_json_schema()
    if or_array:
        schema = {"anyOf": [schema, {"type": "array", "items": schema}]}
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}}
