"""Keeps a network from proposing the sentences of forgotten rows, which its weights still hold."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from typing import Any, cast

from everlearn.generation.example import GenerationExample
from everlearn.generation.networks.generator import Generator
from everlearn.generation.realizer import Networks
from everlearn.generation.shapes import CLOSE, OPEN, PLACEHOLDER, Shape
from memory_store import fingerprints


def without_forgotten(networks: Networks, forgotten: Set[str], rows: Iterable[GenerationExample]) -> Networks:
    """Bars each run of words that a forgotten row had, and that none of the remaining `rows` has."""
    if not (networks.generator and forgotten):
        return networks
    barred = forgotten - fingerprints.of_rows(rows)
    return replace(networks, generator=cast(Generator, _FilteredGenerator(networks.generator, barred)))


class _FilteredGenerator:
    def __init__(self, generator: Generator, barred: Set[str]) -> None:
        self._generator = generator
        self._barred = barred

    def __getattr__(self, name: str) -> Any:
        return getattr(self._generator, name)

    def propose(self, shapes: Sequence[Shape], *args: Any, **kwargs: Any) -> list[list[str]]:
        beams = self._generator.propose(shapes, *args, **kwargs)
        return [
            [template for template in beam if self._is_allowed(template, shape)]
            for shape, beam in zip(shapes, beams, strict=True)
        ]

    def _is_allowed(self, template: str, shape: Shape) -> bool:
        # A row's fingerprints leave out all its values, but a network writes the expressed ones as words.
        bare = PLACEHOLDER.sub(OPEN + CLOSE, template)
        for value in (part.value for part in shape if part.value):
            bare = re.sub(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", OPEN + CLOSE, bare)
        return self._barred.isdisjoint(fingerprints.of_template(template) | fingerprints.of_template(bare))
