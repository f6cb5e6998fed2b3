"""An act's shape is what remains when the values to be quoted are taken out.

Networks and caches see only shapes, so they can neither garble a quoted value nor keep one.
"""

import re
from collections import Counter
from enum import StrEnum
from itertools import combinations, groupby
from typing import NamedTuple

from everlearn.acts import Act, Item
from everlearn.generation.caching import MIB, memoized, size_of

# Private-use characters, which `templates` removes from users' text: no text can pass for a placeholder.
OPEN, CLOSE = "\ue000", "\ue001"
PLACEHOLDER = re.compile(f"{OPEN}[^{CLOSE}]*{CLOSE}")
_SMALL_BYTES = 6_000
_WORD_START = re.compile("(?<=[a-z]{2})(?=[A-Z])")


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
    EXPRESSED = "expressed"  # one of a closed set that the rows put in their own words


_FORM_OF_VALUE = {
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
    value: str = ""  # only where the form is EXPRESSED

    @property
    def is_flag(self) -> bool:
        """Whether the item says yes or no of its slot."""
        return bool(self.slot) and self.form in (Form.YES, Form.NO, Form.NONE)

    @property
    def is_name(self) -> bool:
        """Whether the item names something, as `name` and `hotel_name` do in most corpora."""
        return bool(self.placeholder) and self.slot.rpartition("_")[2] in ("name", "title")

    @property
    def is_subject(self) -> bool:
        """Whether the item names the very thing that its act describes."""
        return bool(self.placeholder) and self.slot in ("name", "title")

    @property
    def is_count(self) -> bool:
        """Whether the item says how many things were found."""
        return bool(self.placeholder) and self.slot in ("count", "choice")

    @property
    def asks(self) -> bool:
        """Whether the item is a question to the user."""
        return self.form is Form.ASKED or (self.intent == "request" and bool(self.slot))


Shape = tuple[Part, ...]
Names = frozenset[tuple[str, str]]  # slots, each with its words apart


def shape_of(act: Act) -> Shape:
    """Gives the act's shape before any rows are known, when no value is expressed."""
    return _with_placeholders(tuple(map(_part, act)))


@memoized(8 * MIB)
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


def is_small(shape: Shape) -> bool:
    """Tells whether a shape may be kept among thousands. One of a dozen usual items may."""
    return size_of(shape) <= _SMALL_BYTES


def placeholders_in(template: str) -> Counter[str]:
    return Counter(PLACEHOLDER.findall(template))


def placeholders(shape: Shape) -> Counter[str]:
    return Counter(part.placeholder for part in shape if part.placeholder)


def has_records(shape: Shape) -> bool:
    """Tells whether the items' order has a meaning, as in `name=A; price=1; name=B`."""
    return len(records(shape)) > 1 or _has_paired_lists(shape)


def _has_paired_lists(shape: Shape) -> bool:
    """In `name=A; name=B; parking=yes; parking=no`, only the order says which of them has parking."""
    runs = [list(run) for key, run in groupby(shape, key=lambda part: part[:3]) if key[2]]
    # Two lists of expressed values, such as genres and platforms, both describe one thing.
    return any(
        len(one) == len(other) and len({*one}) + len({*other}) > 2 and not (one[0].value and other[0].value)
        for one, other in combinations((run for run in runs if len(run) > 1), 2)
    )


def records(shape: Shape) -> list[Shape]:
    """Cuts the shape wherever a slot comes again, other than as the next entry of a list."""
    found: list[list[Part]] = [[]]
    for key, run in groupby(shape, key=lambda part: part[:3]):
        if key[2] and any(part[:3] == key for part in found[-1]):
            found.append([])
        found[-1] += run
    return [tuple(record) for record in found]


def items_of(shape: Shape) -> Shape:
    """Gives a key that is the same for two acts that one sentence can word."""
    return shape if has_records(shape) else tuple(sorted(shape))


def readable(text: str) -> str:
    """Writes each placeholder as people can read it, such as `[inform:area]`."""
    return text.replace(OPEN, "[").replace(CLOSE, "]")


def written(shape: Shape) -> str:
    """Writes the shape in the typed notation, with `...` in place of each quoted value."""
    return " ".join(map(_written, shape))


def _written(part: Part) -> str:
    if part.form is Form.ACTION:
        return f"{part.intent}(intent={part.slot})"
    values = {Form.QUOTED: "=...", Form.BARE: "", Form.EXPRESSED: f"={part.value}"}
    return f"{part.intent}({part.slot}{values.get(part.form, f'={part.form}')})"


def with_intent(part: Part, intent: str) -> Part:
    """Gives the same item under another intent."""
    return part._replace(
        intent=intent, placeholder=part.placeholder.replace(f"{part.intent}:", f"{intent}:", 1)
    )


def as_quoted(part: Part) -> Part:
    """Gives an expressed item as it would be if its value were quoted."""
    return part._replace(form=Form.QUOTED, placeholder=_placeholder(part, qualify=False), value="")


def form_of(item: Item) -> Form:
    if item.value is None:
        return Form.BARE
    if item.literal:
        return Form.QUOTED
    if item.value.lower() in _FORM_OF_VALUE:
        return _FORM_OF_VALUE[item.value.lower()]
    names_action = normal_name(item.intent).endswith("_intent") and normal_name(item.slot) == "intent"
    return Form.ACTION if names_action else Form.QUOTED


@memoized(MIB)
def normal_name(name: str | None) -> str:
    """Gives one spelling for `Check-in`, `check in` and `check_in`."""
    return re.sub(rf"[\s_.:#\-{OPEN}{CLOSE}]+", "_", (name or "").lower()).strip("_")


def normal_value(value: str) -> str:
    """Gives one spelling for `IN_TRANSIT` and `in transit`. But `A-` is not `A`, and `C#` is not `C`."""
    return normal_name(value) + value[len(value.rstrip("-#")) :]


def spaced_names(act: Act) -> Names:
    """Gives each name in camel case with its words apart, since a shape has lost where they began."""
    names = (item.value if form_of(item) is Form.ACTION else item.slot for item in act)
    spaced = ((name, _WORD_START.sub("_", name)) for name in names if name and not name.islower())
    return frozenset((normal_name(name), normal_name(apart)) for name, apart in spaced if apart != name)


def respelled(items: Shape, names: Names) -> Shape:
    """Gives the slots the spellings that `spaced_names` found."""
    spellings = dict(sorted(names))
    return tuple(part._replace(slot=spellings.get(part.slot, part.slot)) for part in items)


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
