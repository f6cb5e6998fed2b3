"""What a classifier keeps of the rows that its memory has no room for: their count and summed features."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor

from everlearn.classification.classifier import Rows, pooled_rows
from everlearn.core.episodes import Vectors
from everlearn.nn.encoder import Encoder
from everlearn.nn.packing import pack, unpack
from learner.training import TrainingInput

_FILE = "dropped.safetensors"
_ROWS_AT_ONCE = 1_024


@dataclass
class Dropped:
    """By task name and label, so that retiring a task or renaming a label carries over."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    sums: dict[tuple[str, str], Tensor] = field(default_factory=dict)

    @classmethod
    def inherited(cls, inputs: TrainingInput[Any, Any]) -> Self:
        dropped = cls()
        if inputs.parent and _FILE in inputs.parent:
            tensors, config = unpack(inputs.parent[_FILE])
            # A task that was replaced or retired has nothing remembered.
            in_use = {domain.name for domain in inputs.domains if domain.remembered}
            for (name, label, count), total in zip(config["groups"], tensors["sums"], strict=True):
                if name in in_use:
                    dropped._add((name, _renamed(label, inputs.renamings)), count, total)
        return dropped

    def save(self) -> dict[str, bytes]:
        if not self.sums:
            return {}
        groups = [[*group, self.counts[group]] for group in self.sums]
        return {_FILE: pack({"sums": torch.stack(list(self.sums.values()))}, {"groups": groups})}

    def add(self, name: str, rows: Rows, encoder: Encoder, vectors: Vectors) -> None:
        for part in (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE)):
            for row, pooled in zip(part, pooled_rows(encoder, part, vectors).float(), strict=True):
                self._add((name, row.example.label), 1, pooled)

    def standing_in(self, rows: Rows, pooled: Tensor, old: Rows) -> tuple[Tensor, Tensor]:
        """`pooled`, and each row's weight, once those among the `old` rows also stand for the dropped ones.

        They move to the mean of both. A few rows show well how a label varies, but not where it lies.
        """
        moved, weights = pooled.to(torch.float32, copy=True), torch.ones(len(rows), device=pooled.device)
        kept, old_ids = Counter(row.example.label for row in old), {row.id for row in old}
        places: dict[str, list[int]] = {}
        for place, row in enumerate(rows):
            if row.id in old_ids:
                places.setdefault(row.example.label, []).append(place)
        groups: dict[str, list[tuple[str, str]]] = {}
        for group in self.sums:
            groups.setdefault(group[1], []).append(group)
        for label in places.keys() & groups.keys():
            count = sum(self.counts[group] for group in groups[label])
            mean = torch.stack([self.sums[group] for group in groups[label]]).sum(0).to(moved) / count
            own = places[label]
            moved[own] += (mean - moved[own].mean(0)) * count / (count + kept[label])
            weights[own] = 1 + count / kept[label]
        return moved, weights

    def _add(self, group: tuple[str, str], count: int, total: Tensor) -> None:
        self.counts[group] += count
        self.sums[group] = self.sums.get(group, 0) + total


def _renamed(label: str, renamings: Iterable[Sequence[str]]) -> str:
    for old, new in renamings:
        label = new if label == old else label
    return label
