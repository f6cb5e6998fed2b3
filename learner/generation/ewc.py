"""Elastic weight consolidation, with ARPER's adaptive weight."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from everlearn.generation.templates import Aligned
from everlearn.models.generation.generator import Generator
from everlearn.models.generation.recurrent import RecurrentGenerator
from everlearn.reports import Progress

_FISHER_BATCH = 16


def fisher_of(
    generator: Generator, exemplars: Sequence[Aligned], tell: Callable[[Progress], None]
) -> list[Tensor]:
    rows = sorted(generator.encode(exemplars), key=len)

    def losses(size: int) -> Iterator[Tensor]:
        for start in range(0, len(rows), size):
            tell(Progress(stage="consolidating", fraction=round(start / len(rows), 2)))
            yield generator.losses(rows[start : start + size])

    generator.trainable.eval()
    if isinstance(generator, RecurrentGenerator):
        return diagonal_fisher(list(generator.trainable.parameters()), (loss[0] for loss in losses(1)))
    layers = [layer for layer in generator.trainable.modules() if isinstance(layer, nn.Linear)]
    return batched_fisher(layers, losses(_FISHER_BATCH))


def diagonal_fisher(parameters: Sequence[Tensor], example_losses: Iterable[Tensor]) -> list[Tensor]:
    """The mean of each example's squared gradient. A batch's gradient would let examples cancel out."""
    totals = [torch.zeros_like(parameter) for parameter in parameters]
    count = 0
    for loss in example_losses:
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        for total, gradient in zip(totals, gradients, strict=True):
            total.addcmul_(gradient, gradient)
        count += 1
    return [total / max(count, 1) for total in totals]


def batched_fisher(layers: Sequence[nn.Linear], batch_losses: Iterable[Tensor]) -> list[Tensor]:
    """The same, for layers with no bias that each run once, from one backward pass for a whole batch.

    An example's gradient is the product of its own rows of a layer's inputs and output gradients.
    """
    passes: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    totals, count = [torch.zeros_like(layer.weight) for layer in layers], 0
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(
                layer.register_forward_hook(lambda ran, given, made: passes.update({ran: (given[0], made)}))
            )
        for losses in batch_losses:
            gradients = torch.autograd.grad(losses.sum(), [passes[layer][1] for layer in layers])
            for total, layer, gradient in zip(totals, layers, gradients, strict=True):
                inputs = passes[layer][0].detach().reshape(len(losses), -1, layer.in_features)
                total += (gradient.reshape(len(losses), -1, layer.out_features).mT @ inputs).square().sum(0)
            count += len(losses)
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
