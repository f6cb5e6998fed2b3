"""What a classifier keeps of the rows that its memory has no room for: their count and summed features."""

from collections import Counter, defaultdict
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
class DroppedRows:
    """Counts and sums by task name and label, so that retiring a task or renaming a label carries over."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    sums: dict[tuple[str, str], Tensor] = field(default_factory=dict)

    @classmethod
    def inherited(cls, inputs: TrainingInput[Any, Any]) -> Self:
        """Loads the parent's, for the tasks that are still in use."""
        dropped = cls()
        if inputs.parent and _FILE in inputs.parent:
            tensors, config = unpack(inputs.parent[_FILE])
            # A task that was replaced or retired has nothing remembered.
            in_use = {domain.name for domain in inputs.domains if domain.remembered}
            for (name, label, count), total in zip(config["groups"], tensors["sums"], strict=True):
                for old, new in inputs.edits:
                    label = new if label == old else label
                if name in in_use:
                    dropped._add((name, label), count, total)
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

    def compensate(self, rows: Rows, pooled: Tensor, old: Rows) -> tuple[Tensor, Tensor]:
        """Shifts and weights the `old` rows among `rows`, so that they also stand for the dropped ones.

        Gives `pooled` with those rows moved to the mean of both, and each row's weight. A few rows show well
        how a label varies, but not where it lies.
        """
        moved = pooled.to(torch.float32, copy=True)
        weights = torch.ones(len(rows), device=pooled.device)
        kept = Counter(row.example.label for row in old)
        old_ids = {row.id for row in old}
        indices, groups = defaultdict(list), defaultdict(list)  # both by label
        for index, row in enumerate(rows):
            if row.id in old_ids:
                indices[row.example.label].append(index)
        for name, label in self.sums:
            groups[label].append((name, label))
        for label in indices.keys() & groups.keys():
            count = sum(self.counts[group] for group in groups[label])
            mean = torch.stack([self.sums[group] for group in groups[label]]).sum(0).to(moved) / count
            own = indices[label]
            moved[own] += (mean - moved[own].mean(0)) * count / (count + kept[label])
            weights[own] = 1 + count / kept[label]
        return moved, weights

    def _add(self, group: tuple[str, str], count: int, total: Tensor) -> None:
        self.counts[group] += count
        self.sums[group] = self.sums.get(group, 0) + total
