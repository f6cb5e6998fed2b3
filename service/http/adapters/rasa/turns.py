"""Reads what Rasa sends. Nearly all of it is the conversation's events, which are never parsed or kept."""

import json
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fastapi import Request
from pydantic import BaseModel, Field

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.json_text import Number
from everlearn.core.settings import Limits
from service.http.bodies import limited

_EVENTS = re.compile(rb'"events":\s*\[')
_EVENTS_TRIED = 4  # a slot or an argument may have that name too
_LAST_CHANNEL = re.compile(rb'"channel":\s*(\{[^{}]*\})\s*\}\s*\Z')
_TAIL_BYTES = 1024


class NlgRequest(
    BaseModel, json_schema_extra={"anyOf": [{"required": ["response"]}, {"required": ["template"]}]}
):
    """What Rasa sends."""

    response: str = Field(default="", examples=["utter_offer"])
    template: str = Field(default="", description="Rasa 2's name for `response`")
    arguments: dict[str, Any] = Field(default_factory=dict)
    tracker: dict[str, Any] = Field(default_factory=dict, examples=[{"slots": {"hotel": "Alder Inn"}}])
    channel: dict[str, Any] = Field(default_factory=dict, examples=[{"name": "rest"}])


@dataclass(frozen=True)
class Turn:
    response: str
    slots: dict[str, Any]
    arguments: dict[str, Any]
    channel: Any

    @property
    def values(self) -> dict[str, Any]:
        """An argument hides a slot even when it is null, or an earlier offer's price would stand in."""
        return self.slots | self.arguments


@dataclass(frozen=True)
class Body:
    head: bytes
    tail: bytes
    is_whole: bool  # whether `head` is all of it


async def read_body(request: Request, limits: Limits) -> Body:
    """Holds no more than any other request may, however long the conversation has grown."""
    head, tail = bytearray(), b""
    async for chunk in limited(request, limits, "max_upload_bytes").stream():
        head += chunk[: limits.max_request_bytes + 1 - len(head)]
        tail = (tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
    return Body(bytes(head), tail, len(head) <= limits.max_request_bytes)


def turn_in(body: Body, limits: Limits) -> Turn:
    fields = _around_events(body)
    if fields is None and not body.is_whole:
        raise TooLarge(
            f"without its events, the request has more bytes than {limits.cite('max_request_bytes')}"
        )
    fields = fields or _object_in(body.head)
    response = fields.get("response") or fields.get("template")
    if not isinstance(response, str):
        raise InvalidInput("expected a JSON object with a 'response', as Rasa sends to its NLG endpoint")
    slots = _member(_member(fields, "tracker"), "slots")
    return Turn(response, slots, _member(fields, "arguments"), _member(fields, "channel").get("name"))


def _around_events(body: Body) -> dict[str, Any] | None:
    """Rasa puts the channel last, and all else that matters before the events."""
    if channel := _LAST_CHANNEL.search(body.tail):
        for events in islice(_EVENTS.finditer(body.head), _EVENTS_TRIED):
            fields = _object_in(body.head[: events.end()] + b']}, "channel": ' + channel[1] + b"}")
            is_named = fields.keys() & {"response", "template"}
            if is_named and "arguments" in fields and "slots" in _member(fields, "tracker"):
                return fields
    return None


def _object_in(text: bytes) -> dict[str, Any]:
    """More lenient than our own routes: a NaN in one slot must not cost the bot all its responses."""
    try:
        fields = json.loads(text, parse_float=Number, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _member(fields: dict[str, Any], name: str) -> dict[str, Any]:
    member = fields.get(name)
    return member if isinstance(member, dict) else {}
