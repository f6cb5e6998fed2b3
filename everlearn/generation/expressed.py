"""Tells the values that are quoted from those that the rows put in their own words.

A name, a price or a time is quoted, and never reaches a network. But where a slot has a small set of values
that the rows reword, as with `status=IN_TRANSIT`, the value is expressed: it is part of the shape.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from everlearn.acts import Act, Item
from everlearn.generation.shapes import CLOSE, OPEN, Form, Part, Shape, normal_value, shape_of
from everlearn.generation.templates import quotes

Slot = tuple[str, str]  # its domain and its name

_MAX_VALUES = 40  # of a closed set
_MAX_CHARS = 60
_MIN_REPEATED = 0.7  # the share of a slot's mentions whose value comes more than once
_MIN_REWORDED, _MOSTLY_REWORDED = 0.15, 0.6
# Rows shorten a name now and then, so values with capitals must be mostly reworded. The exception is a scale
# of a few grades, such as "M (for Mature)", with enough rows to tell.
_MAX_GRADES, _GRADES_REWORDED, _MIN_GRADE_ROWS = 5, 0.25, 20


class _Mention(NamedTuple):
    value: str
    text: str


def find_expressed(rows: Iterable[tuple[Act, str]]) -> dict[Slot, bool]:
    """Finds the slots whose values these acts' texts reword, and for each whether its values are lists."""
    mentions: dict[Slot, list[_Mention]] = defaultdict(list)
    for act, text in rows:
        for item, part in zip(act, shape_of(act), strict=True):
            if item.value and _may_be_expressed(item, part):
                mentions[part.domain, part.slot].append(_Mention(item.value, text))
    found = {}
    for slot, seen in mentions.items():
        entries = [normal_value(entry) for mention in seen for entry in _entries(mention.value, True)]
        wholes = {normal_value(mention.value) for mention in seen}
        is_list = len(entries) > len(seen) and len(set(entries)) <= len(wholes)
        if _is_expressed(seen, is_list):
            found[slot] = is_list
    return found


class ExpressedValues:
    """The values that a version expresses: those that its rows have, in the slots that it chose."""

    def __init__(self, slots: Mapping[Slot, bool], acts: Iterable[Act]) -> None:
        self.slots = slots
        self._spellings: dict[tuple[Slot, str], str] = {}
        for act in acts if slots else ():
            for item, part in zip(act, shape_of(act), strict=True):
                slot = part.domain, part.slot
                if slot in slots and _may_be_expressed(item, part):
                    for entry in _entries(item.value or "", slots[slot]):
                        key = slot, normal_value(entry)
                        self._spellings[key] = min(entry, self._spellings.get(key, entry))

    def applied(self, act: Act, shape: Shape) -> tuple[Act, Shape]:
        """Moves the expressed values into the shape. Each entry of a list becomes an item, in both."""
        if not self.slots:
            return act, shape
        pairs = [pair for item, part in zip(act, shape, strict=True) for pair in self._applied(item, part)]
        return tuple(item for item, _ in pairs), tuple(part for _, part in pairs)

    def _applied(self, item: Item, part: Part) -> list[tuple[Item, Part]]:
        slot = part.domain, part.slot
        if slot not in self.slots or not _may_be_expressed(item, part):
            return [(item, part)]
        entries = _entries(item.value or "", self.slots[slot])
        values = [self._spellings.get((slot, normal_value(entry)), "") for entry in entries]
        if not values or not all(values) or len(set(values)) < len(values):
            return [(item, part)]
        expressed = part._replace(form=Form.EXPRESSED, placeholder="")
        pairs = zip(entries, values, strict=True)
        return [(replace(item, value=entry), expressed._replace(value=value)) for entry, value in pairs]


def may_be_reworded(item: Item) -> bool:
    """Tells whether the value could ever be expressed. One with a digit is always quoted."""
    value = item.value or ""
    return (
        bool(value) and not item.literal and not any(char.isdigit() or char in OPEN + CLOSE for char in value)
    )


def _may_be_expressed(item: Item, part: Part) -> bool:
    is_short = all(len(entry) <= _MAX_CHARS for entry in _entries(item.value or "", True))
    is_a_value = part.form is Form.QUOTED and bool(part.slot) and not part.is_name
    return is_a_value and may_be_reworded(item) and is_short


def _entries(value: str, is_list: bool) -> list[str]:
    return [entry.strip() for entry in value.split(",") if entry.strip()] if is_list else [value]


def _is_expressed(seen: list[_Mention], is_list: bool) -> bool:
    counts = Counter(normal_value(entry) for mention in seen for entry in _entries(mention.value, is_list))
    if len(counts) > _MAX_VALUES:
        return False
    values = {mention.value for mention in seen}
    reworded = [mention for mention in seen if not _says(mention.text, mention.value)]
    if not is_list:  # a text with another of the slot's values is a mistake, and no rewording
        reworded = [mention for mention in reworded if not any(_says(mention.text, one) for one in values)]
    share = len(reworded) / len(seen)
    if len(reworded) < 2:  # one may be a slip, unless it is plainly a code
        return share == 1 and is_code(seen[0].value) and "_" in seen[0].value
    are_names = not is_list and 2 * sum(_is_a_name(mention.value) for mention in seen) > len(seen)
    is_closed = sum(count for count in counts.values() if count > 1) >= _MIN_REPEATED * counts.total()
    if are_names:
        are_grades = len(counts) <= _MAX_GRADES and len(seen) >= _MIN_GRADE_ROWS
        return is_closed and share >= (_GRADES_REWORDED if are_grades else _MOSTLY_REWORDED)
    are_identifiers = all(" " not in value for value in values)
    has_codes = sum("_" in mention.value for mention in reworded) > 1
    return share >= _MIN_REWORDED if is_closed or has_codes else are_identifiers and share >= _MOSTLY_REWORDED


def _says(text: str, value: str) -> bool:
    """ "Is ready to collect" puts `READY` in its own words, which would suit no other code."""
    return value in text if value.isupper() and len(value) > 3 else quotes(text, value)


def is_code(value: str) -> bool:
    """Tells whether a value is written for a program, as `IN_TRANSIT` and `on_hold` are."""
    return " " not in value and (value.isupper() or "_" in value)


def _is_a_name(value: str) -> bool:
    return value[0].isupper() and not is_code(value)
