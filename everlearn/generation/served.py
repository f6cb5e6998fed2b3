"""A served wording holds no quoted value. This makes an example of one, and traces one to a row."""

import re
from collections import Counter
from itertools import count
from typing import NamedTuple

from everlearn.acts import Item
from everlearn.core.text import folded
from everlearn.generation.example import GenerationExample
from everlearn.generation.shapes import PLACEHOLDER, Form, Part, Shape, readable
from everlearn.generation.surface import punctuated, sentences
from everlearn.generation.words import tokens

_STAND_IN_CHARS = 40
_STEM_CHARS = 4  # so that "night" and "nights" are one word
_MIN_OVERLAP = 0.75  # of the words in a row's sentence


class ServedTemplate(NamedTuple):
    """A template that was served for a shape."""

    shape: Shape
    template: str
    source: str

    def example(self) -> GenerationExample:
        """Gives the row that would pin it, with a stand-in such as `[area]` for each quoted value."""
        stand_ins = _stand_ins(self.shape, self.template)
        waiting: dict[str, list[str]] = {}
        for at, stand_in in stand_ins.items():
            waiting.setdefault(self.shape[at].placeholder, []).append(stand_in)

        def next_stand_in(match: re.Match[str]) -> str:
            return waiting[match[0]].pop(0) if waiting.get(match[0]) else readable(match[0])

        act = tuple(_item(part, stand_ins.get(at)) for at, part in enumerate(self.shape))
        return GenerationExample(act, PLACEHOLDER.sub(next_stand_in, self.template))


class RowSentences:
    """Recognises a row's sentences in templates, where they may be mended, inflected or made longer."""

    def __init__(self, row: GenerationExample) -> None:
        self._values = {stem for item in row.act for stem in _stems(item.value or "")}
        self._own = self._sentences(row.text)

    def are_in(self, template: str) -> bool:
        """Tells whether the template has one of them. In doubt, it has."""
        found = self._sentences(template)
        return any(_comes_from(own, other) for own in self._own for other in found)

    def _sentences(self, text: str) -> set[tuple[str, ...]]:
        parts = [PLACEHOLDER.sub(" ", part) for part in sentences(punctuated(text, ""))]
        return {tuple(stem for stem in _stems(part) if stem not in self._values) for part in parts}


def _stand_ins(shape: Shape, template: str) -> dict[int, str]:
    """Gives a different one to each quoted item, by its place in the shape."""
    names = {
        at: re.sub(r"\W", "", part.slot)[:_STAND_IN_CHARS] or "value"
        for at, part in enumerate(shape)
        if part.placeholder
    }
    uses = Counter(names.values())
    taken = template.lower()
    found = {}
    for at, name in names.items():
        if uses[name] == 1 and f"[{name}]" not in taken:
            found[at] = f"[{name}]"
        else:
            found[at] = next(f"[{name} #{n}]" for n in count(1) if f"[{name} #{n}]" not in taken)
        taken += found[at]
    return found


def _item(part: Part, stand_in: str | None) -> Item:
    domain = part.domain or None
    if part.form is Form.ACTION:
        return Item(part.intent, "intent", part.slot, domain)
    values = {Form.QUOTED: stand_in, Form.BARE: None, Form.EXPRESSED: part.value}
    value = values.get(part.form, str(part.form))
    # Literal, so that a rewrite which loses a stand-in is refused even with `force`.
    return Item(part.intent, part.slot or None, value, domain, literal=bool(stand_in))


def _stems(text: str) -> list[str]:
    return [token[:_STEM_CHARS] for token in tokens(folded(text)) if any(map(str.isalnum, token))]


def _comes_from(own: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Tells whether the `other` sentence has most words of the row's `own`, or is a run of them."""
    if not own or not other:
        return own == other
    has_most = len(set(own) & set(other)) >= _MIN_OVERLAP * len(set(own))
    return has_most or f" {' '.join(other)} " in f" {' '.join(own)} "
