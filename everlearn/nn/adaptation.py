"""MbPA++'s local adaptation: a few gradient steps on a query's neighbours, used for that query alone.

Each step descends λ‖W′ − W‖² − Σ w_k log p(y_k | x_k; W′). The shared weights are never written to.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from everlearn.core.episodes import Episode
from everlearn.core.options import MbpaOptions

Mode = Literal["none", "head", "full"]

L2_WEIGHT = 0.001  # λ
TAUGHT_WEIGHT = 3.0  # how many ordinary neighbours a taught one counts as


@dataclass(frozen=True)
class Adaptation:
    """A version's settings for local adaptation. The fields' names are stored with its weights."""

    neighbours: int
    steps: int
    head_step: float
    full_step: float

    @classmethod
    def of(cls, options: MbpaOptions, head_step: float) -> Self:
        return cls(options.neighbours, options.adaptation_steps, head_step, options.full_step)


def kept_features(features: Tensor) -> Sequence[Any]:
    """Gives each row's features as an episode keeps them. Those on a GPU stay there."""
    halved = features.half()
    return list(halved.numpy()) if halved.is_cpu else halved.unbind()


def stacked_features(kept: Sequence[Any], like: Tensor) -> Tensor:
    stacked = torch.stack(list(kept)) if isinstance(kept[0], Tensor) else torch.from_numpy(np.array(kept))
    return stacked.to(like)


def neighbour_weights(neighbours: Sequence[Episode[Any]]) -> list[float]:
    return [TAUGHT_WEIGHT if episode.row.taught_at else 1.0 for episode in neighbours]


def adapt_class_head(
    head: Tensor,
    queries: Tensor,
    features: Tensor,
    labels: Tensor,
    weights: Tensor,
    rates: Tensor,
    steps: int,
) -> Tensor:
    """Gives the queries' logits under a linear `head` [C, D] adapted for each of them.

    `queries` is [B, D], `features` [B, K, D], `labels` and `weights` [B, K], and `rates` [B]. Every
    gradient is a sum of the neighbours' features, so a step moves the logits by a Gram matrix times the
    errors, and W′ is never needed. The query is added as one more neighbour, of no weight.
    """
    points = torch.cat([features, queries[:, None]], 1)
    logits = points @ head.T
    step_matrix = points @ points.mT * functional.pad(-rates[:, None] * weights, (0, 1))[:, None]
    decay = (2 * L2_WEIGHT * rates)[:, None, None]
    targets = functional.one_hot(labels, len(head)).to(logits)
    constant = decay * logits - step_matrix[..., :-1] @ targets
    retained = (1 - decay).expand_as(logits).contiguous()  # which spares each step the broadcasting
    for _ in range(steps):
        logits = torch.addcmul(constant, retained, logits).baddbmm_(step_matrix, logits.softmax(2))
    return logits[:, -1]


def adapt_span_head(
    head: Tensor, states: Tensor, targets: Tensor, weights: Tensor, rate: float, steps: int
) -> Tensor:
    """Adapts a start and end `head` [2, D] for each query: [B, 2, D].

    `states` [B, K, P, D] are P positions of each neighbour, where all zeros is padding. `targets` is
    [B, K, P, 2] and `weights` [B, K]. With more positions than dimensions, a Gram matrix would not help.
    """
    flat, wanted = states.flatten(1, 2), targets.permute(0, 3, 1, 2).contiguous()  # [B, 2, K, P]
    padding = torch.where(states.any(3), 0.0, -1e9)[:, None]
    weights, change = weights[:, None, :, None], head.new_zeros(len(states), *head.shape)
    for _ in range(steps):
        logits = ((head + change) @ flat.mT).view_as(wanted) + padding
        errors = (logits.softmax(3) - wanted) * weights
        change.baddbmm_(errors.flatten(2), flat, beta=1 - 2 * L2_WEIGHT * rate, alpha=-rate)
    return head + change


@torch.enable_grad()
def adapt_every_weight(
    copies: Sequence[Tensor],
    losses: Callable[[], Iterable[Tensor]],
    adaptation: Adaptation,
    check: Callable[[], None],
) -> None:
    """Adapts `copies` in place, as published. `losses` yields the loss in parts, and `check` may raise."""
    originals = [weights.detach().clone() for weights in copies]
    for _ in range(adaptation.steps):
        for loss in losses():
            check()
            loss.backward()
        torch.nn.utils.clip_grad_norm_(copies, 1.0)
        with torch.no_grad():
            for weights, original in zip(copies, originals, strict=True):
                if weights.grad is not None:
                    weights.sub_(
                        weights.grad + 2 * L2_WEIGHT * (weights - original), alpha=adaptation.full_step
                    )
                    weights.grad = None
