"""Turns examples into a task as an upload would, and spoils them as people do."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import torch

from benchmarks.running import read_rows
from everlearn.core.entries import Entry
from everlearn.core.episodes import ExampleT
from everlearn.core.examples import Row
from everlearn.core.reports import Verdict
from everlearn.core.settings import Limits
from learner.training import Audit, Domain
from memory_store.holdout import choose_held_out

SIZES = (30, 60, 150, 300)


class Outcome(TypedDict):
    upload: str
    rows: int
    outcome: str
    reasons: list[str]
    suspects: dict[str, int]


class Trials:
    """The uploads of one data set. Earlier tasks come from its training rows, and uploads from `split`."""

    def __init__(self, data: Path, name: str, split: str, device: torch.device) -> None:
        self.data, self.name, self.split, self.device = data, name, split, device
        self._ids: dict[object, int] = {}

    def run(self, seed: int) -> list[Outcome]:
        raise NotImplementedError

    def domain(self, name: str, examples: Sequence[ExampleT]) -> Domain[ExampleT]:
        """Numbers the rows, and holds some out."""
        entries = {example: Entry.of(example) for example in examples}
        held_out = choose_held_out(entries.values())
        rows = [
            Row(self._ids.setdefault(example, len(self._ids)), example, held_out=entry.digest in held_out)
            for example, entry in entries.items()
        ]
        new, scored = ([row for row in rows if row.held_out is side] for side in (False, True))
        return Domain(name, len(new), new, [], scored, scored)


def read(kind: type[ExampleT], folder: Path, split: str) -> list[ExampleT]:
    limits = Limits()
    return [kind.parse(row, limits) for row in read_rows(folder / f"{split}.jsonl.gz")]


def with_column(examples: Sequence[Any], field: str, values: Sequence[Any]) -> list[Any]:
    return [replace(example, **{field: value}) for example, value in zip(examples, values, strict=True)]


def scrambled(examples: Sequence[Any], field: str, draws: random.Random) -> list[Any]:
    return with_column(
        examples, field, draws.sample([getattr(one, field) for one in examples], len(examples))
    )


def sorted_alone(examples: Sequence[Any], field: str) -> list[Any]:
    return with_column(examples, field, sorted(getattr(example, field) for example in examples))


def outcome_of(
    upload: str, rows: int, judged: Audit | Verdict, suspects: dict[str, int] | None = None
) -> Outcome:
    if isinstance(judged, Audit):
        judged = Verdict(passed=judged.is_conclusive, reasons=list(judged.reasons))
    return Outcome(
        upload=upload, rows=rows, outcome=judged.outcome, reasons=judged.reasons, suspects=suspects or {}
    )
