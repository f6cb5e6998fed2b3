"""`/generate`: one version's realizer, kept in step with the stored rows."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, cast

from pydantic import Field

from everlearn.acts import parse_act, with_domain
from everlearn.core.errors import Conflict, InvalidInput
from everlearn.core.examples import Kind, Row
from everlearn.core.priority import pause_for_requests
from everlearn.core.settings import Limits
from everlearn.core.wire.inference import Generation, Wording
from everlearn.generation.example import GenerationExample
from everlearn.generation.realizer import Networks, Query, Realization, Realizer
from everlearn.generation.search import ALL_SOURCES, Key, Source
from everlearn.generation.served import ServedTemplate
from everlearn.generation.shapes import Shape, is_small, written
from memory_store.generation import is_listed
from memory_store.models import find_model
from memory_store.purging import fingerprints_since
from service.metrics import GENERATED
from service.runtime.base import InferenceRequest, Runtime
from service.runtime.context import RuntimeContext
from service.runtime.generation.explanation import explanation
from service.runtime.generation.forgotten import without_forgotten
from service.runtime.generation.plain_shapes import PlainShapes

_WARMED_AT_ONCE = 16
_MAX_DEMAND = 5_000  # shapes whose requests are counted
_SWAPS_KEPT_WARM = 4  # after a shape's last request. Each swap halves its count


class GenerationQuery(NamedTuple):
    """A checked request."""

    query: Query
    explain: bool
    names_sources: bool  # if not, the model's default holds
    is_trial: bool  # it names a version, so it is no customer's, and is not counted


class TracedGeneration(Generation):
    """A reply that also carries its model's id and its `ServedTemplate`, to be counted."""

    trace: Any = Field(exclude=True)


class GenerateRequest(InferenceRequest):
    """A dialog act to word."""

    kind = Kind.GENERATION

    act: Any = Field(examples=["inform(name=Alder Inn; area=north) request(day)"])
    domain: str | None = Field(None, description="For the items that name none")
    n: int = Field(1, ge=1, description="How many wordings, at most")
    seed: int | None = Field(None, description="Chooses among the best wordings, for variety")
    sources: list[Source] | None = Field(
        None,
        min_length=1,
        fail_fast=True,
        description="The kinds of `source` allowed. By default the model's",
    )
    explain: bool = Field(False, description="Says how each item was verified, and what was refused")

    def query(self, limits: Limits) -> GenerationQuery:
        if self.n > limits.max_wordings:
            raise InvalidInput(f"'n' is above {limits.cite('max_wordings')}")
        if len(self.domain or "") > limits.max_value_chars:
            raise InvalidInput(f"'domain' is longer than {limits.cite('max_value_chars')}")
        act = with_domain(parse_act(self.act, limits), self.domain)
        sources = frozenset(self.sources) if self.sources else ALL_SOURCES
        query = Query(act, self.n, self.seed, sources)
        return GenerationQuery(query, self.explain, bool(self.sources), self.version is not None)


@dataclass(frozen=True)
class _Memory:
    """All that depends on the stored rows, so that one reference swaps it."""

    revision: int
    taught: dict[int, Row[GenerationExample]]
    wording_ids: set[int]
    forgotten: dict[int, list[str]]  # fingerprints by erasure. They are kept as long as these weights are
    realizer: Realizer
    sources: frozenset[Source]

    def allowed(self, asked: GenerationQuery) -> Query:
        """Gives the query with the model's default sources, unless it names its own."""
        query = asked.query
        if asked.names_sources or self.sources is ALL_SOURCES:
            return query
        return Query(query.act, query.n, query.seed, self.sources)


class GenerationRuntime:
    """Serves one version of a generation model."""

    caches_replies: ClassVar[bool] = True

    def __init__(self, context: RuntimeContext) -> None:
        self._context = context
        files = context.files()
        self._networks = Networks.load(files, context.device) if files else Networks()
        self.plain_shapes = PlainShapes()
        self._demand = Counter[Key]()
        self._memory = self._read_memory({})

    @property
    def memory_revision(self) -> int:
        return self._memory.revision

    @property
    def realizer(self) -> Realizer:
        return self._memory.realizer

    def catch_up(self, memory_revision: int) -> None:
        memory = self._memory
        if memory_revision <= memory.revision:
            return
        update = self._context.memory_since(memory.revision)
        rows: dict[int, Any] = {row.id: row for row in update.rows}
        is_row_gone = memory.wording_ids.intersection(update.changed or ()) - rows.keys()
        if update.changed is None or is_row_gone or self._forgotten_since(memory.forgotten):
            self._memory, self._demand = self._read_memory(memory.forgotten), Counter()
        else:
            changed = set(update.changed)
            kept = {id: row for id, row in memory.taught.items() if id not in changed}
            taught = kept | {id: row for id, row in rows.items() if row.taught_at}
            realizer = memory.realizer.with_pins(taught.values())
            self._memory = replace(
                memory, revision=update.revision, taught=taught, realizer=realizer, sources=self._sources()
            )
        self.plain_shapes.drop(self.realizer.is_pinned)

    def cached_reply(self, query: GenerationQuery) -> Generation | None:
        memory = self._memory
        allowed = memory.allowed(query)
        realization = memory.realizer.cached(allowed)
        if realization is None:
            return None
        _check_worded(allowed, realization)
        return self._reply(allowed, query, realization, memory)

    def batch_share(self, query: GenerationQuery) -> float:
        act = query.query.act
        name_chars = sum(len(name or "") for item in act for name in (item.domain, item.intent, item.slot))
        # Each item is verified in each candidate, which is as long as the act.
        return max(1 / 16, (len(act) / 16) ** 2, name_chars / 1_000)

    def predict(self, queries: Sequence[GenerationQuery], check: Callable[[], None]) -> list[Generation]:
        memory = self._memory
        allowed = [memory.allowed(query) for query in queries]
        realizations = memory.realizer.realize(allowed, check)
        # Before any reply is counted, since the batcher asks again for each query of a batch that fails.
        for query, realization in zip(allowed, realizations, strict=True):
            _check_worded(query, realization)
        return [
            self._reply(query, asked, realization, memory)
            for asked, query, realization in zip(queries, allowed, realizations, strict=True)
        ]

    def has_served(self, shape: Shape, template: str) -> bool:
        """Tells whether the template is in the model's list of served wordings."""
        with self._context.store.database.read() as connection:
            return is_listed(connection, self._context.model.id, shape, template)

    def warm_up(self, old: Runtime) -> None:
        """Words the shapes that the old version was asked for most, for as long as the settings allow."""
        if not isinstance(old, GenerationRuntime):
            return
        until = time.monotonic() + self._context.settings.warm_seconds
        warmed: set[Key] = set()
        # Again and again, since the old version goes on being asked for new shapes.
        while wanted := [one for one in old._demand.copy().most_common() if one[0] not in warmed]:
            parts = (wanted[at : at + _WARMED_AT_ONCE] for at in range(0, len(wanted), _WARMED_AT_ONCE))
            for part in parts:
                if time.monotonic() >= until:
                    return
                self.realizer.search([key for key, _ in part], pause_for_requests)
                warmed.update(key for key, _ in part)
                self._demand.update({key: count // 2 for key, count in part if count > 1})

    def _read_memory(self, forgotten: dict[int, list[str]]) -> _Memory:
        update = self._context.memory_since(None)  # first, so that a change in between is seen again
        taught: dict[int, Any] = {row.id: row for row in update.rows if row.taught_at}
        stored: list[tuple[str, Any]] = self._context.exemplars()
        forgotten = forgotten | self._forgotten_since(forgotten)
        marks = {mark for marks in forgotten.values() for mark in marks}
        networks = without_forgotten(self._networks, marks, (row.example for _, row in stored))
        realizer = Realizer(networks, [(name, row.example) for name, row in stored])
        ids = {row.id for _, row in stored}
        return _Memory(
            update.revision, taught, ids, forgotten, realizer.with_pins(taught.values()), self._sources()
        )

    def _forgotten_since(self, known: dict[int, list[str]]) -> dict[int, list[str]]:
        with self._context.store.database.read() as connection:
            return fingerprints_since(connection, self._context.model.id, max(known, default=0))

    def _sources(self) -> frozenset[Source]:
        with self._context.store.database.read() as connection:
            model = find_model(connection, self._context.model.id) or self._context.model
        return cast(frozenset[Source], frozenset(model.sources)) if model.sources else ALL_SOURCES

    def _count(self, query: Query, realization: Realization, source: Source) -> None:
        shape, key = realization.shape, query.key(realization.shape)
        is_counted = key in self._demand or (len(self._demand) < _MAX_DEMAND and is_small(shape))
        if is_counted and not realization.is_pinned:
            self._demand[key] += 2**_SWAPS_KEPT_WARM
        if source == "plain":
            self.plain_shapes.count(shape)
        GENERATED.labels(self._context.model.name, source).inc()

    def _reply(
        self, query: Query, asked: GenerationQuery, realization: Realization, memory: _Memory
    ) -> Generation:
        (text, best), *others = realization.wordings.items()
        if not asked.is_trial:
            self._count(query, realization, best.source)
        return TracedGeneration(
            text=text,
            source=best.source,
            alternatives=[Wording(text=other, source=choice.source) for other, choice in others],
            explanation=explanation(realization) if asked.explain else None,
            trace=(self._context.model.id, ServedTemplate(realization.shape, best.template, best.source)),
            **self._context.reply_fields(memory.revision),
        )


def _check_worded(query: Query, realization: Realization) -> None:
    if not realization.wordings:
        sources = ", ".join(sorted(query.sources))
        raise Conflict(f"none of the sources {sources} can word {written(realization.shape)}", unworded=True)
