"""The entities that a row marks in its text, and those that the bot was expecting."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from everlearn.classification.words import word_spans, words_under
from everlearn.core.errors import InvalidInput, excerpt
from everlearn.core.fields import WHOLE_OFFSET, checked_label, is_absent, optional_name, required
from everlearn.core.json_text import json_type, parse_json, scalar_text
from everlearn.core.settings import Limits

MAX_EXPECTED = 64
ROLE_MARK = ":"  # `city:to` is the entity `city` in the role `to`

_FORMS = {
    "entities": '[{"entity": "city", "start": 7, "end": 12}]',
    "synonyms": '[{"entity": "city", "text": "big apple", "value": "New York"}]',
}


class Mention(NamedTuple):
    """An entity's place in a text, in Python characters."""

    start: int
    end: int
    entity: str
    value: str | None = None  # its canonical form, if that is not what the text says

    def to_json(self) -> dict[str, Any]:
        place = {"entity": self.entity, "start": self.start, "end": self.end}
        return place if self.value is None else place | {"value": self.value}


class Synonym(NamedTuple):
    """Words that a row lists, and that need not be in its text."""

    text: str
    entity: str | None = None  # with none, it only gives `value` to whatever entity is found with these words
    value: str | None = None

    def to_json(self) -> dict[str, str]:
        return {name: part for name, part in self._asdict().items() if part is not None}


def parse_mentions(given: Any, text: str, limits: Limits) -> tuple[Mention, ...] | None:
    """Checks a row's `entities`, and gives them in order, with their places in `text.strip()`.

    None stands for a row that says nothing of entities, as a table's empty cell does.
    """
    if is_absent(given):
        return None
    indent = len(text) - len(text.lstrip())
    mentions: dict[tuple[int, int, str], Mention] = {}
    for number, one in enumerate(_objects(given, "entities", limits), 1):
        try:
            start, end, entity, value = _mention(one, text, limits)
        except InvalidInput as error:
            raise InvalidInput(f"entity {number}: {error}") from None
        mentions[start, end, entity] = Mention(start - indent, end - indent, entity, value)
    _check_apart(mentions.values())
    return tuple(mentions[place] for place in sorted(mentions))


def parse_expecting(given: Any, limits: Limits) -> tuple[str, ...]:
    """Checks `expecting`: a list of entities' names or, as in a table's cell, names with commas between."""
    if is_absent(given):
        return ()
    if isinstance(given, str):
        given = parse_json(given, limits) if given.lstrip().startswith("[") else given.split(",")
    if not isinstance(given, list):
        raise InvalidInput(f"'expecting' must be a list of entities' names, not {json_type(given)}")
    if len(given) > MAX_EXPECTED:
        raise InvalidInput(f"'expecting' names more than {MAX_EXPECTED} entities")
    names = (checked_label(scalar_text(name, "each of 'expecting'"), "expecting", limits) for name in given)
    return tuple(sorted(set(names)))


def parse_synonyms(given: Any, limits: Limits) -> tuple[Synonym, ...]:
    """Checks a row's `synonyms`."""
    synonyms = []
    for number, one in enumerate([] if is_absent(given) else _objects(given, "synonyms", limits), 1):
        try:
            text, entity, value = (optional_name(one, field, limits) or None for field in Synonym._fields)
            if not text or not (entity or value):
                raise InvalidInput("it needs a 'text', and an 'entity' or a 'value'")
        except InvalidInput as error:
            raise InvalidInput(f"synonym {number}: {error}") from None
        synonyms.append(Synonym(text, entity, value))
    return tuple(dict.fromkeys(synonyms))


def respelled(mentions: Iterable[Mention], text: str, other: str) -> tuple[Mention, ...] | None:
    """Moves a text's mentions to another spelling of it. None if the two have different numbers of words."""
    if text == other:
        return tuple(mentions)
    words, others = word_spans(text), word_spans(other)
    if len(words) != len(others):
        return None
    return tuple(
        one._replace(start=others[under[0]][0], end=others[under[-1]][1])
        for one in mentions
        if (under := words_under(words, one.start, one.end))
    )


def _objects(given: Any, field: str, limits: Limits) -> list[dict[str, Any]]:
    if isinstance(given, str) and given.lstrip().startswith("["):
        given = parse_json(given, limits)  # in a table's cell
    if not isinstance(given, list) or not all(isinstance(one, dict) for one in given):
        raise InvalidInput(f"{field!r} must be a list of objects, such as {_FORMS[field]}")
    return given


def _mention(given: Mapping[str, Any], text: str, limits: Limits) -> Mention:
    entity = checked_label(scalar_text(required(given, "entity"), "'entity'"), "entity", limits)
    start, end = _offset(given, "start"), _offset(given, "end")
    if end > len(text):
        raise InvalidInput(
            f"it ends at {end}, but the text has {len(text)} characters; count an emoji as Python does, "
            "not in bytes or UTF-16 units"
        )
    if start >= end:
        raise InvalidInput("'end' must be after 'start'; it is the place just past the last character")
    span = text[start:end]
    if not (words := span.strip()):
        raise InvalidInput("it covers only spaces")
    start += span.index(words)
    value = optional_name(given, "value", limits) or None
    return Mention(start, start + len(words), entity, None if value == words else value)


def _offset(given: Mapping[str, Any], field: str) -> int:
    if not (digits := WHOLE_OFFSET.fullmatch(scalar_text(required(given, field), repr(field)))):
        raise InvalidInput(f"{field!r} must be a whole number, from 0")
    return int(digits[1])


def _check_apart(mentions: Iterable[Mention]) -> None:
    """Different entities may overlap: "in an hour" is both a date and a time."""
    for one, other in pairwise(sorted(mentions, key=lambda one: (one.entity, one.start))):
        if one.entity == other.entity and other.start < one.end:
            raise InvalidInput(f"two spans of the entity {excerpt(one.entity)} overlap")
