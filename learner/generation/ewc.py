"""Elastic weight consolidation, with ARPER's adaptive weight."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


def diagonal_fisher(parameters: Sequence[Tensor], example_losses: Iterable[Tensor]) -> list[Tensor]:
    """The mean of each example's squared gradient. A batch's gradient would let examples cancel out."""
    totals = [torch.zeros_like(parameter) for parameter in parameters]
    count = 0
    for loss in example_losses:
        for total, gradient in zip(totals, torch.autograd.grad(loss, parameters), strict=True):
            total.addcmul_(gradient, gradient)
        count += 1
    return [total / max(count, 1) for total in totals]


def adaptive_weight(base: float, old_words: int, new_words: int) -> float:
    """λ = λ_base · sqrt(V_old / V_new). A task that adds no word counts as adding one."""
    return base * math.sqrt(old_words / max(new_words, 1))


@dataclass(frozen=True)
class Consolidation:
    """The penalty λ Σ F (θ - θ_old)². Rows and columns added since θ_old are free."""

    anchors: list[Tensor]
    fisher: list[Tensor]
    weight: float

    @torch.no_grad()
    def add_gradient(self, parameters: Iterable[Tensor]) -> None:
        for parameter, anchor, fisher in zip(parameters, self.anchors, self.fisher, strict=True):
            old = tuple(slice(size) for size in anchor.shape)
            assert parameter.grad is not None
            parameter.grad[old].addcmul_(fisher, parameter[old] - anchor, value=2 * self.weight)
