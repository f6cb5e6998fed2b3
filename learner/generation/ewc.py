"""Elastic weight consolidation, with ARPER's adaptive weight."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from everlearn.core.reports import Progress
from everlearn.generation.networks.generator import Generator
from everlearn.generation.templates import Aligned
from learner.generation.parallel import in_parallel

_FISHER_BATCH = 16


def fisher_of(
    generator: Generator, exemplars: Sequence[Aligned], on_progress: Callable[[Progress], None]
) -> list[Tensor]:
    """The mean of each example's squared gradient. A batch's gradient would let examples cancel out.

    One backward pass serves a batch: an example's gradient is the product of its own rows of a layer's inputs
    and output gradients.
    """
    rows, network = sorted(generator.encode(exemplars), key=len), generator.trainable.eval()
    totals: dict[Tensor, Tensor] = {weights: torch.zeros_like(weights) for weights in network.parameters()}
    batches = [rows[start : start + _FISHER_BATCH] for start in range(0, len(rows), _FISHER_BATCH)]

    def squares_of(batch: Sequence[Any]) -> list[tuple[Tensor, Tensor]]:
        loss = generator.losses(batch, by_row=True).sum()
        calls = by_thread.pop(threading.get_ident())
        gradients = iter(torch.autograd.grad(loss, [made for ran in calls.values() for _, made in ran]))
        squares = []
        for layer, ran in calls.items():
            inputs = generator.by_row(torch.cat([given for given, _ in ran]), batch)
            errors = generator.by_row(torch.cat([next(gradients) for _ in ran]), batch)
            squares += [
                (weights, each.square_().sum(0)) for weights, each in _gradients(layer, inputs, errors)
            ]
        return squares

    on_progress(Progress(stage="consolidating"))
    with _calls_of(network) as by_thread:
        for done, squares in enumerate(in_parallel(squares_of, batches, generator.batches_at_once), 1):
            on_progress(Progress(stage="consolidating", fraction=round(done / len(batches), 2)))
            for weights, square in squares:
                totals[weights] += square
    return [total / max(len(rows), 1) for total in totals.values()]


@contextmanager
def _calls_of(network: nn.Module) -> Iterator[dict[int, dict[Any, list[tuple[Tensor, Tensor]]]]]:
    """Each layer's input and output, each time that it runs, by thread."""
    calls: dict[int, Any] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as hooks:
        for layer in network.modules():
            if isinstance(layer, nn.Linear | nn.Embedding):
                hooks.enter_context(
                    layer.register_forward_hook(
                        lambda ran, given, made: calls[threading.get_ident()][ran].append(
                            (given[0].detach(), made)
                        )
                    )
                )
        yield calls


def _gradients(
    layer: nn.Linear | nn.Embedding, inputs: Tensor, errors: Tensor
) -> Iterator[tuple[Tensor, Tensor]]:
    """Each of the layer's weights, with every example's gradient of it."""
    if isinstance(layer, nn.Embedding):
        each = errors.new_zeros(len(errors), *layer.weight.shape)
        yield layer.weight, each.scatter_add_(1, inputs[..., None].expand_as(errors), errors)
        return
    yield layer.weight, errors.float().mT @ inputs.float()
    if layer.bias is not None:
        yield layer.bias, errors.sum(1)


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
