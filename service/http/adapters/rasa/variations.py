"""A bot's own responses, chosen among as Rasa would."""

import random
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, Field

from service.http.adapters.rasa.filling import Unspeakable, filled
from service.http.adapters.rasa.turns import Turn

_Objects = list[dict[str, Any]]


class Message(BaseModel, strict=True, coerce_numbers_to_str=True):
    """What a bot says, in the types that Rasa takes from an endpoint."""

    text: Annotated[str, Field(strict=False)] | None = None
    id: Annotated[str, Field(strict=False)] | None = None
    buttons: _Objects | None = None
    quick_replies: _Objects | None = None
    elements: _Objects | None = None
    image: str | None = None
    attachment: dict[str, Any] | None = None
    custom: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None


class Condition(BaseModel):
    name: str
    value: Any = None

    def holds(self, slots: dict[str, Any]) -> bool:
        held = slots.get(self.name)
        if isinstance(held, str) and isinstance(self.value, str):
            return held.casefold() == self.value.casefold()
        return bool(held == self.value)


class Variation(Message):
    """One wording of a bot's response, and when it applies."""

    channel: str | None = None
    condition: list[Condition] | None = None

    def filled_in(self, turn: Turn, text: str | None = None) -> dict[str, Any]:
        """Gives the message with the turn's values, and with `text` in place of its own."""
        parts = self.model_dump(include=set(Message.model_fields), exclude_none=True)
        fixed: dict[str, Any] = {name: parts.pop(name) for name in ("id", "metadata") if name in parts}
        if text is not None:
            parts.pop("text", None)
            fixed["text"] = text
        return {**filled(parts, turn.values), **fixed}


def suitable(variations: list[Variation], turn: Turn) -> list[Variation]:
    """Finds the variations that fit a turn best: first by its channel, and then by a condition."""
    ranks: dict[tuple[bool, bool], list[Variation]] = {}
    for variation in variations:
        conditions = variation.condition or []
        if variation.channel in (None, turn.channel) and all(one.holds(turn.slots) for one in conditions):
            ranks.setdefault((variation.channel is not None, bool(conditions)), []).append(variation)
    return ranks[max(ranks)] if ranks else []


def one_of(variations: list[Variation], turn: Turn, text: str | None = None) -> dict[str, Any]:
    """Fills in a random one of the variations for which no value is missing."""
    if not variations:
        raise Unspeakable("it has no response for this turn")
    *others, last = random.sample(variations, len(variations))
    for variation in others:
        with suppress(Unspeakable):
            return variation.filled_in(turn, text)
    return last.filled_in(turn, text)
