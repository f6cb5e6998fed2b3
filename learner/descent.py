"""A step of gradient descent, and the schedule of a course whose length is known."""

import torch
from torch import Tensor

from everlearn.core.errors import InvalidInput


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    if not loss.isfinite():
        raise InvalidInput("training diverged; try a lower learning_rate")
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(
        [weights for group in optimizer.param_groups for weights in group["params"]], 1.0
    )
    optimizer.step()


def warm_up_then_decay(optimizer: torch.optim.Optimizer, steps: int) -> torch.optim.lr_scheduler.LRScheduler:
    return torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps), 1.0)
    )
