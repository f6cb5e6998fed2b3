"""Wordings that an operator has taught. Each serves its act's shape with any values, before the network."""

from collections.abc import Iterable

from everlearn.core.examples import Row
from everlearn.generation.checker import order_objection, pin_objection
from everlearn.generation.example import GenerationExample
from everlearn.generation.shapes import Shape, items_of
from everlearn.generation.template_index import TemplateIndex
from everlearn.generation.templates import Aligned, align


def refusal(example: GenerationExample, phrasebook: TemplateIndex) -> str | None:
    """Why the example can't be a pin."""
    row = align(example.act, example.text)
    shape = phrasebook.placed(row.shape)
    return row.fault or pin_objection(row.template, shape, phrasebook.chapter(shape).glossary)


class Pins:
    def __init__(self, rows: Iterable[Row[GenerationExample]]) -> None:
        self._by_items: dict[Shape, list[Aligned]] = {}
        for row in sorted((row for row in rows if row.taught_at), key=lambda row: -(row.taught_at or 0)):
            pin = align(row.example.act, row.example.text)
            self._by_items.setdefault(_items(pin.shape), []).append(pin)

    def templates(self, shape: Shape) -> list[str]:
        """The latest first. A pin that names no domain fits all, and an act that names none takes any pin."""
        if not self._by_items:
            return []
        return [
            pin.template
            for pin in self._by_items.get(_items(shape), ())
            if _domains_agree(pin.shape, shape) and order_objection(pin.template, shape) is None
        ]


def _items(shape: Shape) -> Shape:
    return items_of(tuple(part._replace(domain="") for part in shape))


def _domains_agree(one: Shape, other: Shape) -> bool:
    pairs = zip(
        *(sorted(shape, key=lambda part: (*part[1:], part.domain)) for shape in (one, other)), strict=True
    )
    return all(a.domain == b.domain or not a.domain or not b.domain for a, b in pairs)
