"""Puts an act's values into a template, and mends the words that depend on them."""

import re
from collections import defaultdict, deque

from everlearn.acts import Act
from everlearn.generation.english import word_set
from everlearn.generation.grammar import (
    after_one_match,
    before_a_date,
    in_singular,
    is_one,
    plural,
    singular,
    takes_english_grammar,
    with_article,
)
from everlearn.generation.shapes import PLACEHOLDER, Part, Shape

_OPENING = re.compile(rf"(?:^|[.!?] )({PLACEHOLDER.pattern})")
_ABOUT_A_DATE, _PLURAL_ENDING = re.compile("date|day|time|check|when"), re.compile(r"s\b")
_KINDS_OF_THING = word_set("airport hotel restaurant station range class")  # "the Grand Hotel hotel"
_CURRENCIES = {"$": "dollars?|bucks", "£": "pounds?", "€": "euros?"}


def fill(template: str, act: Act, shape: Shape) -> str:
    """A repeated slot gets its values in order. Values come in last, so that none is read or changed."""
    waiting: dict[str, deque[str]] = defaultdict(deque)
    for item, part in zip(act, shape, strict=True):
        waiting[part.placeholder].append(item.value or "")
    values = [waiting[placeholder].popleft() for placeholder in PLACEHOLDER.findall(template)]
    parts = {part.placeholder: part for part in shape}
    for index, value in enumerate(values):
        match = list(PLACEHOLDER.finditer(template))[index]
        before, after = _without_doubles(template[: match.start()], value, template[match.end() :])
        if takes_english_grammar(template, after):
            before, after = _agreeing(before, value, after, parts[match[0]])
        template = before + match[0] + after
    spoken = iter(values)
    return PLACEHOLDER.sub(lambda _: next(spoken), template)


def misfit(template: str, act: Act, shape: Shape) -> int:
    """2 if the template's own words clash with a value, and 1 if one opens a sentence in lower case."""
    values = {
        part.placeholder: item.value or "" for item, part in zip(act, shape, strict=True) if part.placeholder
    }
    fixed = PLACEHOLDER.sub("\0", template)
    for value in values.values():
        if (
            len(value) > 1
            and value in fixed
            and re.search(rf"(?<!\w){re.escape(value)}(?:e?s)?(?!\w)", fixed)
        ):
            return 2
    if any(f"{name}s" in template and plural(value) != value + "s" for name, value in values.items()):
        return 2
    return int(any(values[opening][:1].islower() for opening in _OPENING.findall(template)))


def _agreeing(before: str, value: str, after: str, part: Part) -> tuple[str, str]:
    if is_one(value):
        before, after = in_singular(before, after)
        after = after_one_match(after) if part.slot in ("count", "choice") else after
    if _ABOUT_A_DATE.search(part.slot):
        before = before_a_date(before, value)
    if (
        _PLURAL_ENDING.match(after) and plural(value) != value + "s"
    ):  # "[type]s", where the value can't take it
        after = ("es" if plural(value) == value + "es" else "") + after[1:]
    return with_article(before, value, after), after


def _without_doubles(before: str, value: str, after: str) -> tuple[str, str]:
    """One row writes "[price] dollars" for 40, and the next value is "$40"."""
    if not value:
        return before, after
    if before[-1:] in _CURRENCIES and re.search(
        rf"[{''.join(_CURRENCIES)}]|{'|'.join(_CURRENCIES.values())}", value
    ):
        before = before[:-1]
    last = singular(value.rpartition(" ")[2].lower())
    has_unit = " " in value and last and (value[0].isdigit() or last in _KINDS_OF_THING)
    units = [re.escape(last) + "s?"] if has_unit else []
    if value[0] in _CURRENCIES:
        units += _CURRENCIES.values()
    if value.endswith("%"):
        units.append("%|percent")
    if units:
        after = re.sub(rf"^ ?(?:{'|'.join(units)})(?!\w)", "", after, flags=re.IGNORECASE)
    if value.endswith((".", "!", "?")) and after.startswith("."):
        after = after[1:]
    return before, after
