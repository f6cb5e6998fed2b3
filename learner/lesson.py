"""What the shared path hands to one kind of model, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch

from everlearn.examples import Example
from everlearn.options import Options
from everlearn.reports import Progress, Scores
from memory_store.records import Exemplar, Row

ExampleT = TypeVar("ExampleT", bound=Example)
OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Domain(Generic[ExampleT]):
    """The rows in use under one task name."""

    name: str
    size: int  # how many of them may be trained on
    new: list[Row[ExampleT]]  # to be learned now
    remembered: list[tuple[Row[ExampleT], float]]  # the parent's exemplars, best first, with priorities
    held_out: list[Row[ExampleT]]


@dataclass(frozen=True)
class Lesson(Generic[ExampleT, OptionsT]):
    domains: list[Domain[ExampleT]]
    options: OptionsT
    parent: Mapping[str, bytes] | None  # the files to go on from; None to start afresh
    device: torch.device
    tell: Callable[[Progress], None]  # call it often: it raises once the task should stop


Scorer = Callable[[Domain[ExampleT]], Scores]


@dataclass(frozen=True)
class Outcome(Generic[ExampleT]):
    files: dict[str, bytes]
    exemplars: Sequence[Exemplar]
    before: Scorer[ExampleT] | None
    after: Scorer[ExampleT]
    training: dict[str, Any]
    notes: list[str] = field(default_factory=list)
