"""Puts an act's values into a template, and mends the words that depend on them."""

import re
from collections import defaultdict, deque

from everlearn.acts import Act
from everlearn.generation.english import englishness
from everlearn.generation.grammar import before_a_date, in_singular, is_one, plural, singular, with_article
from everlearn.generation.shapes import PLACEHOLDER, Shape

_OPENING = re.compile(rf"(?:^|[.!?] )({PLACEHOLDER.pattern})")
_CURRENCIES = {"$": "dollars?|bucks", "£": "pounds?", "€": "euros?"}


def fill(template: str, act: Act, shape: Shape) -> str:
    """A repeated slot gets its values in order. Values come in last, so that none is read or changed."""
    waiting: dict[str, deque[str]] = defaultdict(deque)
    for item, part in zip(act, shape, strict=True):
        waiting[part.placeholder].append(item.value or "")
    values = [waiting[placeholder].popleft() for placeholder in PLACEHOLDER.findall(template)]
    english = englishness(template) >= 0
    for index, value in enumerate(values):
        match = list(PLACEHOLDER.finditer(template))[index]
        before, after = _without_doubles(template[: match.start()], value, template[match.end() :])
        if english:
            before, after = _agreeing(before, value, after)
        template = before + match[0] + after
    spoken = iter(values)
    return PLACEHOLDER.sub(lambda _: next(spoken), template)


def misfit(template: str, act: Act, shape: Shape) -> int:
    """2 if the template's own words say a value again, and 1 if one opens a sentence in lower case."""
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
    return int(any(values[opening][:1].islower() for opening in _OPENING.findall(template)))


def _agreeing(before: str, value: str, after: str) -> tuple[str, str]:
    if is_one(value):
        before, after = in_singular(before, after)
    if re.match(r"s\b", after) and plural(value) != value + "s":  # "[type]s", where the value can't take it
        after = ("es" if plural(value) == value + "es" else "") + after[1:]
    return with_article(before_a_date(before, value), value), after


def _without_doubles(before: str, value: str, after: str) -> tuple[str, str]:
    """One row writes "[price] dollars" for 40, and the next value is "$40"."""
    if not value:
        return before, after
    if before[-1:] in _CURRENCIES and re.search(
        rf"[{''.join(_CURRENCIES)}]|{'|'.join(_CURRENCIES.values())}", value
    ):
        before = before[:-1]
    units = [re.escape(singular(value.split()[-1].lower())) + "s?"] if " " in value.strip() else []
    if value[0] in _CURRENCIES:
        units += _CURRENCIES.values()
    if value.endswith("%"):
        units.append("%|percent")
    if units:
        after = re.sub(rf"^ ?(?:{'|'.join(units)})(?!\w)", "", after, flags=re.IGNORECASE)
    if value.endswith((".", "!", "?")) and after.startswith("."):
        after = after[1:]
    return before, after
