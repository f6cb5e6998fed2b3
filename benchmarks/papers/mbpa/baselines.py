"""The training loops that the paper compares sparse replay with."""

import math
import random
from typing import Any

import torch
from torch import Tensor

from everlearn.core.examples import Row
from everlearn.nn.optimizing import gradient_step, warm_up_then_decay
from learner.mbpa.replay import Groups, LossOf
from learner.training import TrainingInput

_STEPS_BETWEEN_REFERENCES = 4


def train_agem(
    inputs: TrainingInput[Any, Any], memory: list[Row[Any]], groups: Groups, loss_of: LossOf[Any]
) -> None:
    """A-GEM (Chaudhry et al. 2019): no step may raise the loss on a sample of the memory."""
    options, rng = inputs.options, random.Random(inputs.options.seed)
    optimizer = torch.optim.Adam(groups, lr=options.learning_rate, fused=True)
    weights = [weights for group in optimizer.param_groups for weights in group["params"]]
    earlier = inputs.old_among(memory)
    reference = None

    def gradient(rows: list[Row[Any]]) -> Tensor:
        if (loss := loss_of([row.example for row in rows])) is None:
            return torch.cat([torch.zeros_like(one).ravel() for one in weights])
        return torch.cat([one.ravel() for one in torch.autograd.grad(loss, weights, materialize_grads=True)])

    for step, batch in enumerate(_batches(inputs, rng)):
        if earlier and step % _STEPS_BETWEEN_REFERENCES == 0:
            reference = gradient(rng.sample(earlier, min(options.batch_size, len(earlier))))
        own = gradient(batch)
        if reference is not None and (overlap := own @ reference) < 0:
            own -= overlap / (reference @ reference) * reference
        for one, part in zip(weights, own.split([one.numel() for one in weights]), strict=True):
            one.grad = part.view_as(one)
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()


def train_jointly(
    inputs: TrainingInput[Any, Any], memory: list[Row[Any]], groups: Groups, loss_of: LossOf[Any], epochs: int
) -> None:
    """MTL. Knowing where its data ends, it can let the learning rate fall."""
    options, rng = inputs.options, random.Random(inputs.options.seed)
    optimizer = torch.optim.AdamW(groups, lr=options.learning_rate, fused=True)
    schedule = warm_up_then_decay(optimizer, epochs * math.ceil(len(inputs.new_rows) / options.batch_size))
    for batch in (batch for _ in range(epochs) for batch in _batches(inputs, rng)):
        if (loss := loss_of([row.example for row in batch])) is not None:
            gradient_step(optimizer, loss)
            schedule.step()


def _batches(inputs: TrainingInput[Any, Any], rng: random.Random) -> list[list[Row[Any]]]:
    rows, size = rng.sample(inputs.new_rows, len(inputs.new_rows)), inputs.options.batch_size
    return [rows[start : start + size] for start in range(0, len(rows), size)]
