"""Gradient descent with its learning-rate schedule, and L-BFGS for small convex fits."""

from collections.abc import Callable

import torch
from torch import Tensor

from everlearn.core.errors import InvalidInput


def gradient_step(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    """Takes one step with a clipped gradient, or raises if the loss is not finite."""
    if not loss.isfinite():
        raise InvalidInput("training diverged; try a lower learning_rate")
    optimizer.zero_grad()
    loss.backward()
    parameters = [weights for group in optimizer.param_groups for weights in group["params"]]
    torch.nn.utils.clip_grad_norm_(parameters, 1.0)
    optimizer.step()


def warm_up_then_decay(optimizer: torch.optim.Optimizer, steps: int) -> torch.optim.lr_scheduler.LRScheduler:
    """Raises the rate linearly over the first tenth of `steps`, and then lowers it to 0."""
    return torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps), 1.0)
    )


def minimize(loss_of: Callable[[], Tensor], weights: Tensor, history_size: int = 100) -> None:
    """Fits `weights` in place, with up to 20 iterations of L-BFGS."""
    optimizer = torch.optim.LBFGS([weights], history_size=history_size, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        return loss

    optimizer.step(closure)
