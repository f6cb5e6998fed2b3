"""Takes one of the learner's methods through a series of tasks, with no server and no store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic

import numpy as np
import torch
from numpy.typing import NDArray

from everlearn.core.episodes import Array, ExampleT
from everlearn.core.examples import Row
from everlearn.core.options import Options
from everlearn.core.reports import Progress
from learner.training import Domain, TrainingInput, TrainingResult

_ROWS_AT_ONCE = 256


class VectorsInRam:
    def __init__(self) -> None:
        self._known: dict[tuple[str, int], NDArray[np.float16]] = {}

    def get(
        self, encoder: str, rows: Sequence[Row[ExampleT]], compute: Callable[[Sequence[Row[ExampleT]]], Array]
    ) -> NDArray[np.float16]:
        missing = [row for row in rows if (encoder, row.id) not in self._known]
        for part in (missing[at : at + _ROWS_AT_ONCE] for at in range(0, len(missing), _ROWS_AT_ONCE)):
            for row, vector in zip(part, compute(part), strict=True):
                self._known[encoder, row.id] = vector.astype(np.float16).ravel()
        return np.stack([self._known[encoder, row.id] for row in rows])


class Course(Generic[ExampleT]):
    def __init__(
        self,
        learn: Callable[[TrainingInput[ExampleT, Any]], TrainingResult[ExampleT]],
        options: Options,
        device: torch.device,
        vectors: VectorsInRam | None = None,
    ) -> None:
        self.files: Mapping[str, bytes] | None = None
        self.memory: list[Row[ExampleT]] = []
        self.vectors = vectors or VectorsInRam()
        self._learn, self.options, self._device = learn, options, device
        self._domains: dict[str, Domain[ExampleT]] = {}
        self._rows: dict[int, Row[ExampleT]] = {}

    def inputs(
        self, *new: Domain[ExampleT], on_progress: Callable[[Progress], None] = lambda _: None
    ) -> TrainingInput[ExampleT, Any]:
        """What the next task would get."""
        domains = list((self._domains | {domain.name: domain for domain in new}).values())
        return TrainingInput(
            domains, self.options, self.files, self.memory, self.vectors, self._device, on_progress
        )

    def teach(
        self, *new: Domain[ExampleT], on_progress: Callable[[Progress], None] = lambda _: None
    ) -> TrainingResult[ExampleT]:
        """One task. A domain that is given again takes the place of its earlier self."""
        inputs = self.inputs(*new, on_progress=on_progress)
        self._domains = {domain.name: domain for domain in inputs.domains}
        self._rows |= {row.id: row for domain in new for row in domain.uploaded}
        torch.manual_seed(self.options.seed)
        result = self._learn(inputs)
        for name, domain in self._domains.items():
            kept = [
                (self._rows[one.example_id], one.priority) for one in result.exemplars if one.domain == name
            ]
            self._domains[name] = replace(domain, new=[], newly_held_out=(), remembered=kept)
        self.files = result.files
        self.memory = [self._rows[id] for id in sorted({one.example_id for one in result.exemplars})]
        return result
