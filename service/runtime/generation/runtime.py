"""`/generate`: look the act's shape up, or have the network word it, and fill the values in."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from everlearn.acts import Act, parse_act, with_domain
from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind, Row
from everlearn.core.priority import yield_to_requests
from everlearn.core.settings import Limits
from everlearn.core.wire.inference import Generation, Wording
from everlearn.generation.example import GenerationExample
from everlearn.generation.filling import fill, misfit
from everlearn.generation.networks.generator import load_generator
from everlearn.generation.pins import Pins
from everlearn.generation.plain import plain_wording
from everlearn.generation.realizer import Choice, Origin, Realizer
from everlearn.generation.shapes import Form, Part, Shape, shape_of
from everlearn.generation.template_index import TemplateIndex
from everlearn.generation.templates import tidied
from service.metrics import GENERATED
from service.runtime.base import InferenceRequest, Runtime
from service.runtime.context import RuntimeContext
from service.runtime.generation.plain_shapes import PlainShapes

_CACHED_SHAPES = 20_000
_WARMED_AT_ONCE = 16
_SEED_CHOICES = 4


@dataclass(frozen=True, slots=True)
class Query:
    act: Act
    shape: Shape
    n: int
    seed: int | None


class GenerateRequest(InferenceRequest):
    kind = Kind.GENERATION

    act: Any = Field(examples=["inform(name=Alder Inn; area=north) request(day)"])
    domain: str | None = Field(None, description="For the items that name none")
    n: int = Field(1, ge=1, description="How many wordings, at most")
    seed: int | None = Field(None, description="Chooses among the best wordings, for variety")

    def query(self, limits: Limits) -> Query:
        if self.n > limits.max_wordings:
            raise InvalidInput(f"'n' is above {limits.cite('max_wordings')}")
        if len(self.domain or "") > limits.max_value_chars:
            raise InvalidInput(f"'domain' is longer than {limits.cite('max_value_chars')}")
        act = with_domain(parse_act(self.act, limits), self.domain)
        return Query(act, shape_of(act), self.n, self.seed)


@dataclass(frozen=True)
class _Memory:
    """All that depends on the stored rows, so that one reference swaps it."""

    revision: int
    taught: dict[int, Row[GenerationExample]]
    pins: Pins
    wording_ids: set[int]
    phrasebook: TemplateIndex
    choices: dict[Shape, list[Choice]]


class GenerationRuntime:
    def __init__(self, context: RuntimeContext) -> None:
        self._context = context
        self._generator = None
        if files := context.files():
            self._generator = load_generator(files, context.device)
            self._generator.settle()
            self._generator.greedy([(Part("", "hello", "", Form.BARE),)])  # the first call is the slow one
        self.plain_shapes = PlainShapes()
        self._demand = Counter[Shape]()  # of the cached shapes
        self._caching = threading.Lock()
        self._memory = self._read_memory()

    @property
    def memory_revision(self) -> int:
        return self._memory.revision

    @property
    def phrasebook(self) -> TemplateIndex:
        return self._memory.phrasebook

    def catch_up(self, memory_revision: int) -> None:
        if memory_revision <= (memory := self._memory).revision:
            return
        update = self._context.memory_since(memory.revision)
        rows: dict[int, Any] = {row.id: row for row in update.rows}
        if update.changed is None or memory.wording_ids.intersection(update.changed) - rows.keys():
            self._memory, self._demand = self._read_memory(), Counter()
        else:
            changed = set(update.changed)
            kept = {id: row for id, row in memory.taught.items() if id not in changed}
            taught = kept | {id: row for id, row in rows.items() if row.taught_at}
            self._memory = replace(
                memory, revision=update.revision, taught=taught, pins=Pins(taught.values())
            )
        self.plain_shapes.drop(lambda shape: bool(self._memory.pins.templates(shape)))

    def cached_reply(self, query: Query) -> Generation | None:
        memory = self._memory
        choices = _pinned(memory, query.shape) or (memory.choices.get(query.shape) if self._generator else [])
        return None if choices is None else self._reply(query, choices, memory)

    def batch_share(self, query: Query) -> float:
        return 1 / 16

    def predict(self, queries: Sequence[Query], check: Callable[[], None]) -> list[Generation]:
        memory = self._memory
        found = {
            query.shape: _pinned(memory, query.shape) or memory.choices.get(query.shape) for query in queries
        }
        missing = [shape for shape, choices in found.items() if choices is None]
        found |= self._work_out(missing, memory, check)
        return [self._reply(query, found[query.shape] or [], memory) for query in queries]

    def warm_up(self, old: Runtime) -> None:
        """Words the shapes that the old version was asked for most, for as long as the settings allow."""
        if not (self._generator and isinstance(old, GenerationRuntime)):
            return
        until, wanted = (
            time.monotonic() + self._context.settings.warm_seconds,
            old._demand.copy().most_common(),
        )
        for part in yield_to_requests(
            wanted[at : at + _WARMED_AT_ONCE] for at in range(0, len(wanted), _WARMED_AT_ONCE)
        ):
            if time.monotonic() >= until:
                break
            self._work_out([shape for shape, _ in part], self._memory, lambda: None)
            self._demand.update({shape: count // 2 for shape, count in part if count > 1})

    def _work_out(
        self, shapes: list[Shape], memory: _Memory, check: Callable[[], None]
    ) -> dict[Shape, list[Choice]]:
        assert self._generator  # without one, every reply is known
        found = dict(
            zip(shapes, Realizer(self._generator, memory.phrasebook).choices(shapes, check), strict=True)
        )
        with self._caching:
            memory.choices.update(found)
            while len(memory.choices) > _CACHED_SHAPES:
                del memory.choices[oldest := next(iter(memory.choices))]
                self._demand.pop(oldest, None)
        return found

    def _read_memory(self) -> _Memory:
        update = self._context.memory_since(None)  # first, so that a change in between is seen again
        taught: dict[int, Any] = {row.id: row for row in update.rows if row.taught_at}
        stored: list[tuple[str, Any]] = self._context.exemplars()
        phrasebook = TemplateIndex(
            tidied(row.example.act, row.example.text, name) for name, row in yield_to_requests(stored)
        )
        return _Memory(
            update.revision, taught, Pins(taught.values()), {row.id for _, row in stored}, phrasebook, {}
        )

    def _reply(self, query: Query, choices: list[Choice], memory: _Memory) -> Generation:
        if query.shape in memory.choices:
            self._demand[query.shape] += 1
        if (
            query.n > 1
            or query.seed is not None
            or (choices and misfit(choices[0].template, query.act, query.shape))
        ):
            choices = sorted(choices, key=lambda choice: misfit(choice.template, query.act, query.shape))
        if query.seed is not None:
            choices = choices[: max(query.n, _SEED_CHOICES)]
            random.Random(query.seed).shuffle(choices)
        sources: dict[str, Origin] = {}
        for template, source in choices:
            sources.setdefault(fill(template, query.act, query.shape), source)
            if len(sources) == query.n:
                break
        wordings = [Wording(text=text, source=source) for text, source in sources.items()]
        if not wordings:
            self.plain_shapes.count(query.shape)
        best, *others = wordings or [Wording(text=plain_wording(query.act), source="plain")]
        GENERATED.labels(self._context.model.name, best.source).inc()
        return Generation(
            text=best.text,
            source=best.source,
            alternatives=others,
            **self._context.reply_fields(memory.revision),
        )


def _pinned(memory: _Memory, shape: Shape) -> list[Choice]:
    """Once a shape is pinned, the operator has said how it is to be worded."""
    return [Choice(template, "memory") for template in memory.pins.templates(shape)]
