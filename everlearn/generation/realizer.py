"""Takes an act to its sentence. The server and the learner's scores both go through here."""

import copy
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import torch

from everlearn.acts import Act, Item
from everlearn.core.examples import Row
from everlearn.generation.caching import MIB, BoundedCache
from everlearn.generation.delexicalizer import TaskRow, stored_slots
from everlearn.generation.example import GenerationExample
from everlearn.generation.filling import fill, misfit
from everlearn.generation.lang import ENGLISH, Language
from everlearn.generation.networks.generator import Generator, load_generator
from everlearn.generation.pins import Pins
from everlearn.generation.search import ALL_SOURCES, Choice, Found, Key, Refused, Source, find_wordings
from everlearn.generation.shapes import Form, Part, Shape, shape_of, spaced_names
from everlearn.generation.template_index import TemplateIndex
from everlearn.generation.verifier.entailment import EntailmentModel

_CACHE_BYTES = 32 * MIB
_SEED_CHOICES = 4


@dataclass(frozen=True, slots=True)
class Query:
    """An act to word."""

    act: Act
    n: int = 1
    seed: int | None = None
    sources: frozenset[Source] = ALL_SOURCES

    def key(self, shape: Shape) -> Key:
        return Key(shape, self.sources, spaced_names(self.act))


class Realization(NamedTuple):
    """An act's sentences, best first, by their text. There are none if no allowed source can word it."""

    shape: Shape
    wordings: dict[str, Choice]
    refused: list[Refused]
    is_pinned: bool = False


@dataclass(frozen=True)
class Networks:
    """What a version's files hold. Version 0 has none."""

    generator: Generator | None = None
    entailment: EntailmentModel | None = None
    expressed: Mapping[tuple[str, str], bool] = field(default_factory=dict)

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        """Loads them for serving, and runs each once, since the first call is the slow one."""
        generator, entailment = load_generator(files, device), EntailmentModel.load(files, device)
        generator.settle()
        ENGLISH.warm_up()
        generator.greedy([(Part("", "hello", "", Form.BARE),)])
        if entailment:
            entailment.infer("Hello.", "Hello.")
        return cls(generator, entailment, stored_slots(files))


class Realizer:
    """Words acts from one version's networks and stored rows. It caches each shape's wordings."""

    def __init__(self, networks: Networks, rows: Sequence[TaskRow]) -> None:
        self.index = TemplateIndex(rows, networks.expressed, networks.entailment)
        self._generator = networks.generator
        self._pins = Pins((), self.index)
        self._found = BoundedCache[Key, Found](_CACHE_BYTES)

    def with_pins(self, rows: Iterable[Row[GenerationExample]]) -> Self:
        """Gives a realizer with these pins. It shares this one's cache, which no pin has a part in."""
        twin = copy.copy(self)
        twin._pins = Pins(rows, self.index, self._pins)
        return twin

    def is_pinned(self, shape: Shape) -> bool:
        """Tells whether a pin words the shape, whatever its quoted values."""
        act = tuple(Item(part.intent, part.slot, part.value) for part in shape)
        return bool(self._pins.matching(act, shape, shape))

    def cached(self, query: Query) -> Realization | None:
        """Words the act if that takes no search."""
        act, shape = self.index.resolved(query.act)
        if pinned := self._pinned(query, act, shape):
            return pinned
        found = self._found.get(query.key(shape))
        return found and self._realized(query, act, shape, found)

    def realize(
        self, queries: Sequence[Query], check: Callable[[], None] = lambda: None
    ) -> list[Realization]:
        """Words each act. `check` may raise, to stop the work."""
        resolved = [self.index.resolved(query.act) for query in queries]
        pinned = [self._pinned(query, *pair) for query, pair in zip(queries, resolved, strict=True)]
        keys = [query.key(shape) for query, (_, shape) in zip(queries, resolved, strict=True)]
        found = self.search([key for key, pin in zip(keys, pinned, strict=True) if not pin], check)
        return [
            pin or self._realized(query, *pair, found[key])
            for query, pair, key, pin in zip(queries, resolved, keys, pinned, strict=True)
        ]

    def search(self, keys: Sequence[Key], check: Callable[[], None] = lambda: None) -> dict[Key, Found]:
        """Finds each shape's wordings among its sources, and caches them."""
        found = {key: known for key in keys if (known := self._found.get(key))}
        missing = [key for key in dict.fromkeys(keys) if key not in found]
        for key, new in zip(missing, find_wordings(missing, self.index, self._generator, check), strict=True):
            found[key] = self._found.put(key, new)
        return found

    def _pinned(self, query: Query, act: Act, shape: Shape) -> Realization | None:
        """Once a shape is pinned, the operator has said how it is to be worded."""
        matches = self._pins.matching(act, shape, shape_of(query.act)) if "memory" in query.sources else []
        options = [
            _Option(Choice(pin.row.template, "memory", dict.fromkeys(own, 1.0)), own, pin.language)
            for pin, own in matches
        ]
        if not options:
            return None
        wordings = _filled(options, act, query)
        best = next(option for option in options if option.choice is next(iter(wordings.values())))
        return Realization(best.shape, wordings, [], is_pinned=True)

    def _realized(self, query: Query, act: Act, shape: Shape, found: Found) -> Realization:
        language = self.index.delexicalizer.language(shape)
        options = [_Option(choice, shape, language) for choice in found.choices]
        return Realization(shape, _filled(options, act, query), found.refused)


class _Option(NamedTuple):
    choice: Choice
    shape: Shape
    language: Language


def _filled(options: list[_Option], act: Act, query: Query) -> dict[str, Choice]:
    """Prefers the templates that suit these very values, and fills in as many as were asked for."""

    def clash(option: _Option) -> int:
        return misfit(option.choice.template, act, option.shape, option.language)

    if len(options) > 1 and (query.n > 1 or query.seed is not None or clash(options[0])):
        options = sorted(options, key=clash)
    if query.seed is not None:
        options = options[: max(query.n, _SEED_CHOICES)]
        random.Random(query.seed).shuffle(options)
    wordings: dict[str, Choice] = {}
    for choice, shape, language in options:
        wordings.setdefault(fill(choice.template, act, shape, language), choice)
        if len(wordings) == query.n:
            break
    return wordings
