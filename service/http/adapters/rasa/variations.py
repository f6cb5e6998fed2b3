"""A bot's own responses, chosen among as Rasa would."""

import random
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, PrivateAttr, model_validator

from service.http.adapters.rasa import jinja
from service.http.adapters.rasa.filling import Unspeakable, filled
from service.http.adapters.rasa.predicates import Predicate
from service.http.adapters.rasa.turns import Turn

_Objects = list[dict[str, Any]]
_Text = Annotated[str, Field(strict=False)]
_UNFILLED = {"id", "metadata", "button_type"}
# Elsewhere {{ is an escaped brace, unless the variation says that it is Jinja.
_PLAINLY_JINJA = re.compile(r"\{\{-?\s*(slots|context)[.\[]")


class Message(BaseModel, strict=True, coerce_numbers_to_str=True):
    """What a bot says, in the types that Rasa takes from an endpoint."""

    text: _Text | None = None
    id: _Text | None = None
    buttons: _Objects | None = None
    quick_replies: _Objects | None = None
    elements: _Objects | None = None
    image: str | None = None
    attachment: dict[str, Any] | None = None
    custom: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    button_type: str | None = None
    allow_interruptions: bool | None = None


class Condition(BaseModel):
    name: str
    value: Any = None

    def holds(self, slots: dict[str, Any]) -> bool:
        held = slots.get(self.name)
        if isinstance(held, str) and isinstance(self.value, str):
            return held.casefold() == self.value.casefold()
        return bool(held == self.value)


class Button(BaseModel, extra="allow"):
    translation: dict[str, dict[str, Any]] = Field(default_factory=dict)

    def in_language(self, language: str) -> dict[str, Any]:
        return self.model_dump(exclude={"translation"}) | self.translation.get(language, {})


class Variation(Message):
    """One wording of a bot's response, and when it applies."""

    buttons: list[Button] | None = None  # type: ignore[assignment]
    channel: str | None = None
    condition: list[Condition] | str | None = None
    translation: dict[str, _Text] = Field(default_factory=dict)
    _predicate: Predicate | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _compile(self) -> Self:
        if isinstance(self.condition, str):
            self._predicate = Predicate(self.condition)
        parts = self.model_dump(exclude={*_UNFILLED, "condition"})
        _with_texts(parts, lambda text: self._is_jinja(text) and jinja.compiled(text))
        return self

    def holds(self, slots: dict[str, Any]) -> bool:
        if self._predicate:
            return self._predicate.holds(slots)
        return all(one.holds(slots) for one in self.condition or [] if isinstance(one, Condition))

    def filled_in(self, turn: Turn, text: str | None = None) -> dict[str, Any]:
        """Gives the message with the turn's values and in its language, with `text` in place of its own."""
        parts = self.model_dump(include=set(Message.model_fields) - _UNFILLED, exclude_none=True)
        parts["text"] = self.translation.get(turn.language, self.text) if text is None else None
        if self.buttons:
            parts["buttons"] = [button.in_language(turn.language) for button in self.buttons]
        values = turn.values
        variables = {"context": turn.context, "slots": turn.slots} | values
        message: dict[str, Any] = _with_texts(
            parts, lambda one: jinja.rendered(one, variables) if self._is_jinja(one) else filled(one, values)
        )
        return message | self.model_dump(include=_UNFILLED) | ({} if text is None else {"text": text})

    def _is_jinja(self, text: str) -> bool:
        return (self.metadata or {}).get("template") == "jinja" or bool(_PLAINLY_JINJA.search(text))


def _with_texts(part: Any, change: Callable[[str], Any]) -> Any:
    """Changes every text within a part of a response."""
    if isinstance(part, dict):
        return {name: _with_texts(member, change) for name, member in part.items()}
    if isinstance(part, list):
        return [_with_texts(entry, change) for entry in part]
    return change(part) if isinstance(part, str) else part


def suitable(variations: list[Variation], turn: Turn) -> list[Variation]:
    """Finds the variations that fit a turn best: by its channel, then by a condition, then by language."""
    ranks: dict[tuple[bool, bool, bool], list[Variation]] = {}
    for one in variations:
        if one.channel in (None, turn.channel) and one.holds(turn.slots):
            rank = one.channel is not None, bool(one.condition), turn.language in one.translation
            ranks.setdefault(rank, []).append(one)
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
