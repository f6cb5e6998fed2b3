"""An act's shape is what remains when the values to be quoted are taken out.

Networks and caches see only shapes, so they can neither garble a value nor keep one.
"""

import re
from collections import Counter
from enum import StrEnum
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from everlearn.acts import Act, Item

# Private-use characters, which `templates` removes from users' text: no text can pass for a placeholder.
OPEN, CLOSE = "\ue000", "\ue001"
PLACEHOLDER = re.compile(f"{OPEN}[^{CLOSE}]*{CLOSE}")


class Form(StrEnum):
    """How an item's value shows in the sentence."""

    QUOTED = "quoted"
    BARE = "bare"  # there is no value
    YES = "yes"
    NO = "no"
    NONE = "none"
    ANY = "dontcare"
    ASKED = "?"
    ACTION = "action"  # the name of something on offer, such as ReserveTable


_EXPRESSED = {
    "yes": Form.YES,
    "true": Form.YES,
    "no": Form.NO,
    "false": Form.NO,
    "none": Form.NONE,
    "dontcare": Form.ANY,
    "dont_care": Form.ANY,
    "?": Form.ASKED,
}


class Part(NamedTuple):
    """One item of a shape."""

    domain: str
    intent: str
    slot: str
    form: Form
    placeholder: str = ""  # only where the form is QUOTED

    @property
    def asks(self) -> bool:
        return self.form is Form.ASKED or (self.intent == "request" and bool(self.slot))


Shape = tuple[Part, ...]


def shape_of(act: Act) -> Shape:
    return _with_placeholders(tuple(map(_part, act)))


@lru_cache(maxsize=4096)
def _with_placeholders(parts: Shape) -> Shape:
    quoted = {part for part in parts if part.form is Form.QUOTED}
    domains = Counter((part.intent, part.slot) for part in quoted)
    # Domains share placeholders, which helps a new one, unless two in one act could swap values.
    return tuple(
        part._replace(placeholder=_placeholder(part, qualify=domains[part.intent, part.slot] > 1))
        if part in quoted
        else part
        for part in parts
    )


def placeholders_in(template: str) -> Counter[str]:
    return Counter(PLACEHOLDER.findall(template))


def placeholders(shape: Shape) -> Counter[str]:
    return Counter(part.placeholder for part in shape if part.placeholder)


def has_records(shape: Shape) -> bool:
    """A slot comes again, and not as a mere list: `name=A; price=1; name=B`. Then the order has a meaning."""
    runs = [part[:3] for part, _ in groupby(shape) if part.slot]
    return len(set(runs)) < len(runs)


def items_of(shape: Shape) -> Shape:
    """The same for two acts that one sentence can word."""
    return shape if has_records(shape) else tuple(sorted(shape))


def readable(text: str) -> str:
    """A template or a placeholder as people can read it."""
    return text.replace(OPEN, "[").replace(CLOSE, "]")


def form_of(item: Item) -> Form:
    if item.value is None:
        return Form.BARE
    if item.literal:
        return Form.QUOTED
    if item.value.lower() in _EXPRESSED:
        return _EXPRESSED[item.value.lower()]
    names_action = normal_name(item.intent).endswith("_intent") and normal_name(item.slot) == "intent"
    return Form.ACTION if names_action else Form.QUOTED


@lru_cache(maxsize=4096)
def normal_name(name: str | None) -> str:
    """`Check-in`, `check in` and `check_in` are one name."""
    return re.sub(rf"[\s_.:#\-{OPEN}{CLOSE}]+", "_", (name or "").lower()).strip("_")


def _part(item: Item) -> Part:
    form, intent = form_of(item), normal_name(item.intent)
    if form is Form.ASKED and intent == "request":
        form = Form.BARE  # request(area) and request(area=?) say the same
    if form is Form.NONE and normal_name(item.slot) == "none":  # MultiWOZ's way to write no slot
        return Part(normal_name(item.domain), intent, "", Form.BARE)
    slot = item.value if form is Form.ACTION else item.slot
    return Part(normal_name(item.domain), intent, normal_name(slot), form)


def _placeholder(part: Part, qualify: bool) -> str:
    names = (part.domain, part.intent, part.slot) if qualify else (part.intent, part.slot)
    return OPEN + ":".join(names) + CLOSE
