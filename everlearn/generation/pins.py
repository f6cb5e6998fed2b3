"""Wordings that an operator has taught. Each serves its shape with any quoted values, before all else."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from everlearn.acts import Act, Item
from everlearn.core.examples import Row
from everlearn.generation.example import GenerationExample
from everlearn.generation.expressed import is_code, may_be_reworded
from everlearn.generation.lang import Language, language_of
from everlearn.generation.shapes import Form, Shape, form_of, items_of, normal_value, shape_of
from everlearn.generation.surface import is_question, sentences
from everlearn.generation.template_index import TemplateIndex
from everlearn.generation.templates import Aligned, align, quotes
from everlearn.generation.verifier.reading import Author
from everlearn.generation.verifier.values import misquoted


class Pin:
    """A taught row. A value that its text does not quote is one that it is pinned for."""

    def __init__(self, example: GenerationExample, index: TemplateIndex) -> None:
        # A code that the text has letter for letter is quoted, and so stands for any value.
        given = (
            replace(item, literal=True) if _quotes_code(example.text, item) else item for item in example.act
        )
        act, shape = index.resolved(tuple(given))
        self.domains = {part[1:3] + part[:1] for part in shape_of(example.act) if part.domain}
        self.language: Language = language_of([example.text], index.delexicalizer.language(shape))
        reworded = [
            bool(part.placeholder and part.slot)
            and may_be_reworded(item)
            and not quotes(example.text, item.value or "")
            for item, part in zip(act, shape, strict=True)
        ]
        self.strict = align(act, shape, example.text, self.language)
        own = tuple(
            part._replace(form=Form.EXPRESSED, placeholder="", value=item.value or "")
            if is_reworded
            else part
            for item, part, is_reworded in zip(act, shape, reworded, strict=True)
        )
        self.row: Aligned = align(act, own, example.text, self.language) if any(reworded) else self.strict
        self.slots = _slots(self.row.shape)


def refusal(example: GenerationExample, index: TemplateIndex, is_forced: bool) -> str | None:
    """Says why the example can't be a pin. An operator can overrule the verifier, but not lose a value."""
    pin = Pin(example, index)
    row = pin.row if is_forced else pin.strict
    if fault := row.fault or misquoted(row.template, row.shape):
        return fault
    if is_forced:
        return None
    verifier = index.templates(row.shape, pin.language).verifier
    reason = verifier.verify(row.template, row.shape, Author.PIN).reason
    return reason and f"{reason}. If the wording is right, send it again with `force`"


class Pins:
    """Finds the pins of an act."""

    def __init__(
        self, rows: Iterable[Row[GenerationExample]], index: TemplateIndex, before: "Pins | None" = None
    ) -> None:
        """Aligns only the rows that the pins from `before`, of the same index, lack. A row never changes."""
        aligned = before._aligned if before else {}
        self._aligned: dict[int, Pin] = {}
        self._by_slots: dict[frozenset[tuple[str, str]], list[Pin]] = {}
        for row in sorted((row for row in rows if row.taught_at), key=lambda row: -(row.taught_at or 0)):
            pin = self._aligned[row.id] = aligned.get(row.id) or Pin(row.example, index)
            if not pin.row.fault:
                self._by_slots.setdefault(pin.slots, []).append(pin)

    def matching(self, act: Act, shape: Shape, domains: Shape) -> list[tuple[Pin, Shape]]:
        """Gives the latest first, each with the shape to fill it by. `domains` is the act's own shape."""
        found = []
        for pin in self._by_slots.get(_slots(shape), ()) if self._by_slots else ():
            own = _as_pinned(act, shape, pin.row.shape)
            if _key(own) == _key(pin.row.shape) and _domains_agree(pin, domains) and _keeps_order(pin, own):
                found.append((pin, own))
        return found


def _quotes_code(text: str, item: Item) -> bool:
    return bool(item.value and form_of(item) is Form.QUOTED and is_code(item.value) and item.value in text)


def _slots(shape: Shape) -> frozenset[tuple[str, str]]:
    return frozenset((part.intent, part.slot) for part in shape)


def _as_pinned(act: Act, shape: Shape, pinned: Shape) -> Shape:
    """Expresses the values that the pin does, and quotes those that it quotes."""
    fixed = {part[1:3] for part in pinned if part.value}
    quoted = {part[1:3]: part.placeholder for part in pinned if part.placeholder}
    found = []
    for item, part in zip(act, shape, strict=True):
        if part.placeholder and part[1:3] in fixed and not item.literal:
            part = part._replace(form=Form.EXPRESSED, placeholder="", value=item.value or "")
        elif part.value and part[1:3] in quoted.keys() - fixed:
            part = part._replace(form=Form.QUOTED, placeholder=quoted[part[1:3]], value="")
        found.append(part)
    return tuple(found)


def _key(shape: Shape) -> Shape:
    """Keeps a domain only where it tells two items apart, as for a hotel's and a restaurant's parking."""
    domains = Counter(name[1:] for name in {part[:3] for part in shape})
    parts = (part if domains[part[1:3]] > 1 else part._replace(domain="") for part in shape)
    return items_of(tuple(part._replace(value=normal_value(part.value)) for part in parts))


def _domains_agree(pin: Pin, shape: Shape) -> bool:
    """A pin that names no domain fits all, and an act that names none takes any pin."""
    named = {entry[:2] for entry in pin.domains}
    return all(part[1:3] + part[:1] in pin.domains for part in shape if part.domain and part[1:3] in named)


def _keeps_order(pin: Pin, shape: Shape) -> bool:
    """An act that ends in a question must not get a pin that asks it earlier."""
    asking = [is_question(sentence) for sentence in sentences(pin.row.template)]
    return not shape[-1].asks or asking[-1] or not any(asking)
