"""Puts a turn's values in the place of `{name}`, in an act or in one of the bot's own responses."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from typing import Any

from everlearn.acts import Act, Item
from everlearn.core.json_text import json_type

# {price}, {price:.2f} or {area?}. A button's /inform{"area": "north"} is none.
_PLACEHOLDER = re.compile(r"\{(?P<name>[^\n{}\"':?]+)(?::\.(?P<decimals>\d)f)?(?P<optional>\?)?\}")
_PLACEHOLDER_OR_ESCAPE = re.compile(rf"\{{\{{|\}}\}}|{_PLACEHOLDER.pattern}")
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_LONGEST_LIST = 1000  # filling runs on the event loop

Values = Mapping[str, Any]


class Unspeakable(Exception):
    """A response can't be worded. The message never quotes a value, so it may be logged."""


def has_stray_braces(item: Item) -> bool:
    """Tells whether an item has braces that are no placeholder, which would be read out."""
    texts = (item.domain, item.intent, item.slot, _PLACEHOLDER.sub("", item.value or ""))
    return any("{" in text or "}" in text for text in texts if text)


def filled_act(act: Act, values: Values) -> list[dict[str, Any]]:
    """Puts values into an act. The act is parsed already, so no value can add an item to it."""
    items = []
    for item in act:
        places = list(_PLACEHOLDER.finditer(item.value or ""))
        if not any(place["optional"] and is_unset(values.get(place["name"])) for place in places):
            items += [replace(item, value=text).to_json() for text in _item_values(item, places, values)]
    # Facts may go unsaid, but a failure or a booking must not vanish with its last optional value.
    kept = {item["intent"] for item in items}
    lost = {item.intent for item in act if item.intent.lower() != "inform"} - kept
    if lost or not items:
        raise Unspeakable(f"no value of {min(lost, default='inform')!r} is set")
    return items


def filled(text: str, values: Values) -> str:
    def spoken(found: re.Match[str]) -> str:
        return ", ".join(_texts(found, values)) if found["name"] else found[0][0]

    return (_PLACEHOLDER_OR_ESCAPE if "{{" in text else _PLACEHOLDER).sub(spoken, text)


def _item_values(item: Item, places: list[re.Match[str]], values: Values) -> list[str | None]:
    if not places:
        return [item.value]
    if places[0][0] == item.value:
        return list(_texts(places[0], values))  # a list gives an item for each entry
    for place in places:
        if isinstance(value := values.get(place["name"]), list | bool):
            raise Unspeakable(f"{place['name']!r} is {json_type(value)}, which can't be part of a value")
    return [filled(item.value or "", values)]


def _texts(place: re.Match[str], values: Values) -> list[str]:
    name = place["name"]
    value = values.get(name)
    if isinstance(value, list) and len(value) > _LONGEST_LIST:
        raise Unspeakable(f"{name!r} is a list of more than {_LONGEST_LIST:,} entries")
    texts = []
    for entry in value if isinstance(value, list) and value else [value]:
        if is_unset(entry):
            raise Unspeakable(f"{name!r} is not set")
        if isinstance(entry, dict | list) or _HALF_A_PAIR.search(str(entry)):
            raise Unspeakable(f"{name!r} is neither text nor a number")
        texts.append(_rounded(str(entry), place) if place["decimals"] else str(entry))
    return texts


def _rounded(number: str, place: re.Match[str]) -> str:
    """Rounds half up to the placeholder's decimals. Rasa holds 92.50 as a float, and sends 92.5."""
    try:
        rounded = Decimal(number).quantize(Decimal(10) ** -int(place["decimals"]), ROUND_HALF_UP)
        if rounded.is_finite():
            return f"{rounded:f}"
    except InvalidOperation:
        pass
    raise Unspeakable(f"{place['name']!r} is not a number")


def is_unset(value: Any) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())
