"""Puts an act's values into a template, and mends the words that depend on them."""

import re
from collections import defaultdict, deque

from everlearn.acts import Act
from everlearn.generation.lang import Language
from everlearn.generation.shapes import PLACEHOLDER, Shape
from everlearn.generation.surface import is_currency_sign

_OPENING = re.compile(rf"(?:^|[.!?] )({PLACEHOLDER.pattern})")
_CURRENCY = re.compile(r"dollar|bucks|pound|euro")
_SIGN_AFTER = re.compile(r" ?(\S)(?![\w\ue000])")


def fill(template: str, act: Act, shape: Shape, language: Language) -> str:
    """Gives a repeated slot its values in order. Values come in last, so that none is read or changed."""
    waiting: dict[str, deque[str]] = defaultdict(deque)
    for item, part in zip(act, shape, strict=True):
        waiting[part.placeholder].append(item.value or "")
    values = [waiting[placeholder].popleft() for placeholder in PLACEHOLDER.findall(template)]
    parts = {part.placeholder: part for part in shape}
    for index, value in enumerate(values):
        match = list(PLACEHOLDER.finditer(template))[index]
        before, after = _without_doubled_signs(template[: match.start()], value, template[match.end() :])
        before, after = language.fitted(before, value, after, parts[match[0]])
        template = before + match[0] + after
    spoken = iter(values)
    return PLACEHOLDER.sub(lambda _: next(spoken), template)


def misfit(template: str, act: Act, shape: Shape, language: Language) -> int:
    """Gives 2 if the template's own words clash with a value, and 1 if one opens a sentence in lower case."""
    pairs = [(part.placeholder, item.value or "") for item, part in zip(act, shape, strict=True)]
    values = {placeholder: value for placeholder, value in pairs if placeholder}
    fixed = PLACEHOLDER.sub("\0", template)
    for placeholder, value in values.items():
        is_in_the_words = len(value) > 1 and value in fixed
        if is_in_the_words and re.search(rf"(?<!\w){re.escape(value)}(?:e?s)?(?!\w)", fixed):
            return 2
        if f"{placeholder}s" in template and language.plural(value) != value + "s":
            return 2
    return int(any(values[opening][:1].islower() for opening in _OPENING.findall(template)))


def _without_doubled_signs(before: str, value: str, after: str) -> tuple[str, str]:
    """One row writes "$[price]" for 40, and the next value is "$55"."""
    has_a_sign = any(map(is_currency_sign, value))
    if before and is_currency_sign(before[-1]) and (has_a_sign or _CURRENCY.search(value)):
        before = before[:-1]
    elif has_a_sign and (sign := _SIGN_AFTER.match(after)) and is_currency_sign(sign[1]):
        after = after[sign.end() :]
    if value.endswith("%"):
        after = re.sub(r"^ ?%", "", after)
    if value.endswith((".", "!", "?")) and after.startswith("."):
        after = after[1:]
    return before, after
