"""Puts an evaluation's rows to a model, a batch at a time."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from everlearn.core.entries import Entry
from everlearn.core.errors import Conflict, InvalidInput, TooLarge
from everlearn.core.examples import Kind
from service.evaluation.kinds import EVALUATIONS
from service.evaluation.spec import REFUSED, EvaluationSpec, Json

Ask = Callable[[list[Json]], Awaitable[list[Json]]]  # answers an array of requests

BATCH_ROWS = 32
_FULLY_ADAPTED_ROWS = 4  # each takes seconds
_BATCH_CHARS = 100_000


@dataclass(frozen=True)
class Asker:
    """Asks each version for its reply to each row.

    Every request names its version. So no swap splits a score, and none is queued for review or counted.
    """

    spec: EvaluationSpec
    model: str
    versions: Sequence[int]
    options: Mapping[str, str]
    ask: Ask

    def batches(self, entries: Iterable[Entry]) -> Iterator[list[Entry]]:
        most = _FULLY_ADAPTED_ROWS if self.options.get("adaptation") == "full" else BATCH_ROWS
        batch, chars = [], 0
        for entry in entries:
            batch.append(entry)
            chars += len(entry.content)
            if len(batch) == most or chars > _BATCH_CHARS:
                yield batch
                batch, chars = [], 0
        if batch:
            yield batch

    async def replies(self, batch: Sequence[Entry]) -> list[tuple[Json, ...]]:
        """Gives for each row what is kept of each version's reply."""
        by_version = [await self._replies_of(version, batch) for version in self.versions]
        return list(zip(*by_version, strict=True))

    async def _replies_of(self, version: int, batch: Sequence[Entry]) -> list[Json]:
        shared: Json = {"model": self.model, "version": version}
        shared |= {name: value for name, value in self.options.items() if name == "adaptation"}
        requests = [self.spec.request_of(json.loads(entry.content)) | shared for entry in batch]
        try:
            return list(map(self.spec.kept_of, await self.ask(requests)))
        except (Conflict, InvalidInput, TooLarge) as error:
            if len(batch) > 1:  # one request refuses its whole array
                return [reply for entry in batch for reply in await self._replies_of(version, [entry])]
            if not isinstance(error, Conflict):
                place = f"line {batch[0].line}" if batch[0].line else f"row {batch[0].position}"
                raise type(error)(f"{place}: {str(error).removeprefix('request at index 0: ')}") from None
            if not self.spec.is_about_row(error):
                raise
            return [{REFUSED: str(error)}]


def checked_options(kind: Kind, adaptation: str | None, out_of_scope_label: str | None) -> dict[str, str]:
    """Drops the options that were left out, and refuses those that the kind of model lacks."""
    given = {"adaptation": adaptation, "out_of_scope_label": out_of_scope_label}
    options = {name: value for name, value in given.items() if value is not None}
    if unknown := [name for name in options if name not in EVALUATIONS[kind].options]:
        raise InvalidInput(f"{unknown[0]!r} does not apply to a {kind} model")
    return options
