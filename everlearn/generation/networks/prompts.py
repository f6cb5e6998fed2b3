"""Shapes and templates as a pretrained network reads and writes them: with placeholders like `[ city]`.

The act is given as stiff sentences to rewrite (Kale and Rastogi 2020), from which a network drops fewer
values than from a list. Stored weights were trained on exactly this text, so it must not change.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from everlearn.generation.shapes import PLACEHOLDER, Form, Part, Shape

_WRITTEN = re.compile(r"\[([^\[\]]*)\]")
_FORMS = {Form.YES: "Yes, {}.", Form.NO: "No, not {}.", Form.NONE: "No {}.", Form.ANY: "Any {}."}


class Spelling(NamedTuple):
    """How far a sentence has come with its placeholders."""

    unsaid: tuple[str, ...]
    inside: str | None = None  # the part of a name that has been written since the bracket


class Prompt:
    def __init__(self, shape: Shape) -> None:
        self._names = _names(shape)
        self._placeholders = {_bare(name): placeholder for placeholder, name in self._names.items()}
        domains = ", ".join(dict.fromkeys(_words(part.domain) for part in shape))
        groups = [
            " ".join([f"{_words(intent)}:", *filter(None, map(self._item, _lists_joined(parts)))])
            for intent, parts in groupby(shape, key=lambda part: part.intent)
        ]
        self.text = " ".join([f"{domains}.", *groups])
        self.start = Spelling(
            tuple(_bare(self._names[part.placeholder]) for part in shape if part.placeholder)
        )

    def written(self, template: str) -> str:
        return PLACEHOLDER.sub(lambda match: f"[ {self._names[match[0]]}]", template)

    def template(self, written: str) -> str:
        """A name that the act lacks becomes a placeholder too, so that it counts as an extra value."""
        return _WRITTEN.sub(
            lambda match: self._placeholders.get(_bare(match[1]), "\ue000unknown\ue001"), written
        ).strip()

    def _item(self, part: Part) -> str:
        slot = _words(part.slot)
        if part.placeholder:
            return f"The {slot} is {self.written(part.placeholder)}."
        if part.form is Form.EXPRESSED:
            return f"The {slot} is {_words(part.value)}."
        return slot and _FORMS.get(part.form, "What {}?" if part.asks else "{}.").format(slot)


def spell(state: Spelling, piece: str) -> Spelling | Literal[False]:
    """False if the piece starts a placeholder that the act lacks, or one that was already said."""
    if state.inside is None and "[" not in piece and "]" not in piece:
        return state
    unsaid, inside = state
    for char in _bare(piece):
        if inside is None:
            if char == "]" or (char == "[" and not unsaid):
                return False
            inside = "" if char == "[" else None
        elif char == "]" and inside in unsaid:
            at = unsaid.index(inside)
            unsaid, inside = unsaid[:at] + unsaid[at + 1 :], None
        else:
            inside += char
            if not any(name.startswith(inside) for name in unsaid):
                return False
    return Spelling(unsaid, inside)


def _lists_joined(parts: Iterable[Part]) -> Iterator[Part]:
    """Makes one item of a slot's expressed values."""
    for _, run in groupby(parts, key=lambda part: (part.slot, part.form)):
        first, *rest = run
        if first.form is Form.EXPRESSED:
            yield first._replace(value=", ".join(part.value for part in (first, *rest)))
        else:
            yield from (first, *rest)


def _names(shape: Shape) -> dict[str, str]:
    """The slot's name where that tells the placeholders apart. In ASCII, which every tokenizer can spell."""
    quoted = {part.placeholder: part for part in shape if part.placeholder}
    slots = Counter(part.slot for part in quoted.values())
    names: dict[str, str] = {}
    for placeholder, part in quoted.items():
        name = unicodedata.normalize("NFKD", part.slot if slots[part.slot] == 1 else placeholder)
        name = " ".join(re.findall(r"[a-z0-9]+", name.encode("ascii", "ignore").decode())[:8])[:60] or "value"
        while _bare(name) in map(_bare, names.values()):
            name += " b"
        names[placeholder] = name
    return names


def _words(name: str) -> str:
    return name.replace("_", " ")


def _bare(text: str) -> str:
    return text.replace(" ", "")
