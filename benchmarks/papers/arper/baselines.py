"""What the paper compares ARPER with, and the product has no use for."""

import copy
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from everlearn.generation.networks.generator import Generator
from everlearn.generation.networks.recurrent import Encoded, RecurrentGenerator
from everlearn.generation.templates import Aligned


def at_random(rows: Sequence[Aligned], seed: int) -> list[Aligned]:
    return random.Random(seed).sample(rows, len(rows))


def herded(rows: Sequence[Aligned], count: int) -> list[Aligned]:
    """Each next row brings the exemplars' mean act vector closest to that of all rows."""
    parts = list({part: None for row in rows for part in row.shape})
    acts = torch.tensor([[counts[part] for part in parts] for counts in (Counter(row.shape) for row in rows)])
    acts, chosen = acts.float(), list[int]()
    for size in range(1, min(count, len(rows)) + 1):
        gaps = ((acts[chosen].sum(0) + acts) / size - acts.mean(0)).norm(dim=1)
        gaps[chosen] = torch.inf
        chosen.append(int(gaps.argmin()))
    return [rows[index] for index in chosen]


def imagined(generator: Generator, exemplars: Sequence[Aligned]) -> list[Aligned]:
    said = generator.greedy([row.shape for row in exemplars])
    return [replace(row, template=template) for row, template in zip(exemplars, said, strict=True)]


class Distilling:
    """A generator whose training loss also keeps its old odds among the words that the new task lacks."""

    def __init__(
        self, student: RecurrentGenerator, old_words: int, new: Sequence[Encoded], weight: float
    ) -> None:
        self.trainable = student.trainable
        self._student, self._teacher, self._weight = student, copy.deepcopy(student), weight
        self._words = sorted(set(range(old_words)) - {word for row in new for word in row.words.tolist()})

    def losses(self, rows: Sequence[Encoded]) -> Tensor:
        losses, logits = self._run(self._student, rows)
        if not self.trainable.training:
            return losses
        with torch.no_grad():
            targets = self._run(self._teacher, rows)[1].softmax(1)
        return losses + self._weight * torch.nn.functional.cross_entropy(logits, targets)

    def _run(self, generator: RecurrentGenerator, rows: Sequence[Encoded]) -> tuple[Tensor, Tensor]:
        outputs: list[Any] = []
        with generator.trainable.output.register_forward_hook(lambda _, __, made: outputs.append(made)):
            return generator.losses(rows), outputs[0][:, self._words]
