"""Reads what Rasa sends. Nearly all of it is the conversation's events, which are never parsed or kept.

They are cut out before `json.loads` reads the rest. A streaming parser would spend time on each event, and
ijson would refuse the NaN that Rasa writes.
"""

import json
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fastapi import Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.json_text import Number, check_values
from everlearn.core.settings import Limits
from service.http.adapters.rasa.filling import Unspeakable
from service.http.bodies import limited

_EVENTS = re.compile(rb'"events":\s*\[')
_EVENTS_TRIED = 4  # a slot or an argument may have that name too
_LAST_CHANNEL = re.compile(rb'"channel":\s*(\{[^{}]*\})\s*\}\s*\Z')
_TAIL_BYTES = 1024


class NlgRequest(BaseModel):
    """What Rasa sends."""

    response: str = Field(examples=["utter_offer"])
    arguments: dict[str, Any] = Field(default_factory=dict)
    tracker: dict[str, Any] = Field(default_factory=dict, examples=[{"slots": {"hotel": "Alder Inn"}}])
    channel: dict[str, Any] = Field(default_factory=dict, examples=[{"name": "rest"}])


@dataclass(frozen=True)
class Turn:
    """The response that Rasa asks for, and the values to fill it with."""

    response: str
    slots: dict[str, Any]
    arguments: dict[str, Any]
    channel: Any
    context: dict[str, Any]  # of Rasa Pro's current flow

    @property
    def language(self) -> str:
        return str(self.slots.get("language"))

    @property
    def values(self) -> dict[str, Any]:
        """The slots and arguments. Even a null argument hides a slot, whose value may be out of date."""
        return self.slots | self.arguments


async def read_turn(request: Request, limits: Limits) -> Turn:
    """Reads a request's start and end, so that it holds no more of it than of any other request."""
    head = bytearray()
    tail = b""
    async for chunk in limited(request, limits, "max_upload_bytes").stream():
        head += chunk[: limits.max_request_bytes + 1 - len(head)]
        tail = (tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
    fields = await run_in_threadpool(_fields, bytes(head), tail, limits)
    response = fields.get("response")
    if not isinstance(response, str):
        raise InvalidInput("expected a JSON object with a 'response', as Rasa sends to its NLG endpoint")
    tracker, arguments = _member(fields, "tracker"), _member(fields, "arguments")
    channel = _member(fields, "channel").get("name")
    return Turn(response, _member(tracker, "slots"), arguments, channel, _context(tracker.get("stack")))


def _context(stack: Any) -> dict[str, Any]:
    """Gives the top frame. One that asks for a slot also shows the frame that it asks for."""
    context: dict[str, Any] = {}
    for frame in reversed(stack if isinstance(stack, list) else []):
        if isinstance(frame, dict):
            context |= frame
            if frame.get("type") != "pattern_collect_information":
                break
    return context


def _fields(head: bytes, tail: bytes, limits: Limits) -> dict[str, Any]:
    """Parses all but the events. Rasa puts the channel last, and all else that matters before them."""
    if channel := _LAST_CHANNEL.search(tail):
        for events in islice(_EVENTS.finditer(head), _EVENTS_TRIED):
            fields = _object_in(head[: events.end()] + b']}, "channel": ' + channel[1] + b"}", limits)
            if fields.keys() >= {"response", "arguments"} and "slots" in _member(fields, "tracker"):
                return fields
    if len(head) > limits.max_request_bytes:
        limit = limits.cite("max_request_bytes")
        raise Unspeakable(f"without its events, the request has more bytes than {limit}")
    return _object_in(head, limits)


def _object_in(text: bytes, limits: Limits) -> dict[str, Any]:
    """Parses leniently: a NaN in one slot must not cost the bot all its responses."""
    try:
        check_values(text.decode("latin-1"), limits)
        fields = json.loads(text, parse_float=Number, parse_constant=lambda _: None)
    except TooLarge as error:
        raise Unspeakable(str(error)) from None
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _member(fields: dict[str, Any], name: str) -> dict[str, Any]:
    member = fields.get(name)
    return member if isinstance(member, dict) else {}
