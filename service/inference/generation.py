"""`/generate`: look the act's shape up, or have the network word it, and fill the values in."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field

from everlearn.acts import Act, parse_act, with_domain
from everlearn.errors import InvalidInput
from everlearn.examples import Kind
from everlearn.generation.pins import Pins
from everlearn.generation.plain import plain_wording
from everlearn.generation.shapes import Shape, shape_of
from everlearn.generation.templates import fill
from everlearn.models.generation.speaker import Speaker
from everlearn.settings import Limits
from service.inference.replier import InferenceReply, InferenceRequest
from service.inference.source import Source

_CACHED_SHAPES = 20_000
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
    domain: str | None = None
    n: int = Field(1, ge=1)
    seed: int | None = None

    def query(self, limits: Limits) -> Query:
        if self.n > limits.max_wordings:
            raise InvalidInput(f"'n' is above {limits.cite('max_wordings')}")
        if len(self.domain or "") > limits.max_value_chars:
            raise InvalidInput(f"'domain' is longer than {limits.cite('max_value_chars')}")
        act = with_domain(parse_act(self.act, limits), self.domain)
        return Query(act, shape_of(act), self.n, self.seed)


class Wording(BaseModel):
    text: str
    source: Literal["model", "memory", "plain"]


class GenerateReply(InferenceReply, Wording):
    alternatives: list[Wording]


class GenerationReplier:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._pinned = Pins([]), -1  # with their revision, as one reference
        self._templates: dict[Shape, list[str]] = {}
        files = source.files()
        self._speaker = Speaker(files, source.device) if files else None
        if self._speaker:
            self._speaker.warm()
        self.catch_up(source.model.memory_revision)

    @property
    def memory_revision(self) -> int:
        return self._pinned[1]

    def catch_up(self, memory_revision: int) -> None:
        if memory_revision > self.memory_revision:
            update = self._source.memory_since(None)
            rows: list[Any] = update.rows
            self._pinned = Pins(rows), update.revision

    def known_reply(self, query: Query) -> GenerateReply | None:
        templates = self._templates.get(query.shape) if self._speaker else []
        return None if templates is None else self._reply(query, templates)

    def replies(self, queries: Sequence[Query], check: Callable[[], None]) -> list[GenerateReply]:
        assert self._speaker  # without one, every reply is known
        found = {query.shape: self._templates.get(query.shape) for query in queries}
        missing = [shape for shape, templates in found.items() if templates is None]
        for shape, templates in zip(missing, self._speaker.templates(missing), strict=True):
            found[shape] = self._templates[shape] = templates
            if len(self._templates) > _CACHED_SHAPES:
                del self._templates[next(iter(self._templates))]
        return [self._reply(query, found[query.shape] or []) for query in queries]

    def _reply(self, query: Query, templates: list[str]) -> GenerateReply:
        pins, revision = self._pinned
        pinned = list(dict.fromkeys(pins.templates(query.shape)))
        # Once a shape is pinned, the operator has said how it is to be worded.
        source: Literal["model", "memory"] = "memory" if pinned else "model"
        templates = pinned or templates
        if query.seed is not None:
            templates = templates[: max(query.n, _SEED_CHOICES)]
            random.Random(query.seed).shuffle(templates)
        wordings = [
            Wording(text=fill(one, query.act, query.shape), source=source) for one in templates[: query.n]
        ]
        best, *others = wordings or [Wording(text=plain_wording(query.act), source="plain")]
        return GenerateReply(
            text=best.text, source=best.source, alternatives=others, **self._source.stamp(revision)
        )
