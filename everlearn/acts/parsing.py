"""Reads an act from whichever notation it came in."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from everlearn.acts.corpora import as_entries
from everlearn.acts.items import Act, Item
from everlearn.acts.typed import typed_items
from everlearn.core.errors import InvalidInput, excerpt, unknown
from everlearn.core.json_text import json_type, parse_json, scalar_text
from everlearn.core.settings import Limits

_FIELDS = ("domain", "intent", "slot", "value", "literal", "slots")
_TEXTS_OF_AN_ITEM = 4


def parse_act(written: Any, limits: Limits) -> Act:
    """Reads an act in any notation, and checks it against the limits."""
    act = tuple(islice(_items(written, limits), limits.max_act_items + 1))
    if not act:
        raise InvalidInput("the act is empty")
    if len(act) > limits.max_act_items:
        raise InvalidInput(f"the act has more items than {limits.cite('max_act_items')}")
    for item in act:
        for text in (item.domain, item.intent, item.slot, item.value):
            if text and len(text) > limits.max_value_chars:
                raise InvalidInput(f"{excerpt(text)} is longer than {limits.cite('max_value_chars')}")
    return act


def _items(written: Any, limits: Limits) -> Iterator[Item]:
    if isinstance(written, str) and written.lstrip().startswith(("[", "{")):
        written = parse_json(written, limits)
    if isinstance(written, list | dict):
        return _listed_items(as_entries(written))
    if not isinstance(written, str):
        expected = "an act is a list of items or text such as 'inform(area=north)'"
        raise InvalidInput(f"{expected}, not {json_type(written)}")
    if len(written) > _TEXTS_OF_AN_ITEM * limits.max_act_items * limits.max_value_chars:
        cited = f"{limits.cite('max_act_items')} and {limits.cite('max_value_chars')}"
        raise InvalidInput(f"the act is too long for {cited}")
    return typed_items(written)


def _listed_items(entries: list[Any]) -> Iterator[Item]:
    for number, entry in enumerate(entries, 1):
        try:
            yield from _entry_items(entry)
        except InvalidInput as error:
            raise InvalidInput(f"act item {number}: {error}") from None


def _entry_items(entry: Any) -> Iterator[Item]:
    if not isinstance(entry, dict):
        raise InvalidInput(f"expected an object with an 'intent', not {json_type(entry)}")
    for field in entry:
        if field not in _FIELDS:
            raise InvalidInput(unknown("field", field, _FIELDS))
    intent = _name(entry.get("intent"), "'intent'")
    if intent is None:
        raise InvalidInput("'intent' is missing")
    domain = _name(entry.get("domain"), "'domain'")
    literal = entry.get("literal")
    if not isinstance(literal, bool | None):
        raise InvalidInput("'literal' must be true or false")
    for slot, values in _slots(entry):
        for value in values if isinstance(values, list) and values else [values]:
            text = None if value in (None, []) else scalar_text(value, "a value").strip()
            yield Item(intent, _name(slot, "'slot'"), text or None, domain, bool(literal))


def _slots(entry: dict[str, Any]) -> list[tuple[Any, Any]]:
    slots = entry.get("slots")
    if slots is not None and not isinstance(slots, dict):
        raise InvalidInput(f"'slots' must be an object of slots and values, not {json_type(slots)}")
    if not slots:
        return [(entry.get("slot"), entry.get("value"))]
    if entry.get("slot") is not None or entry.get("value") is not None:
        raise InvalidInput("give either 'slots', or 'slot' and 'value'")
    return list(slots.items())


def _name(name: Any, what: str) -> str | None:
    if not isinstance(name, str | None):
        raise InvalidInput(f"{what} must be text, not {json_type(name)}")
    return (name or "").strip() or None
