"""A linear head over an encoder's pooled layers, and how it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.nn.optimizing import minimize


@dataclass(frozen=True)
class Head:
    """A weight vector for each label, and the transform from pooled layers to features."""

    labels: list[str]
    centre: Tensor  # [blocks, width]
    whitening: Tensor | None
    weight: Tensor  # [labels, blocks × width]

    def features(self, pooled: Tensor) -> Tensor:
        """Centres and normalizes pooled layers. Uncentred, some encoders put all texts in a narrow cone."""
        centred = pooled.to(self.centre).view(-1, *self.centre.shape) - self.centre
        stacked = functional.normalize(centred, dim=2).flatten(1)
        return functional.normalize(stacked if self.whitening is None else stacked @ self.whitening, dim=1)

    def logits(self, pooled: Tensor) -> Tensor:
        return self.features(pooled) @ self.weight.T

    def indices(self, labels: Sequence[str]) -> Tensor:
        """Gives each label's row in `weight`."""
        places = {label: index for index, label in enumerate(self.labels)}
        return torch.tensor([places[label] for label in labels], dtype=torch.long, device=self.weight.device)

    @classmethod
    def blank(cls, pooled: Tensor, labels: Sequence[str]) -> Self:
        """Makes a head with zero weights, centred on `pooled`."""
        centre = pooled.mean(0, dtype=torch.float32)
        known = list(dict.fromkeys(labels))
        return cls(known, centre, None, centre.new_zeros(len(known), centre.numel()))

    @classmethod
    def fit(
        cls,
        pooled: Tensor,
        labels: Sequence[str],
        whiten: float = 0.0,
        inverse_l2: float = 10.0,
        weights: Tensor | None = None,
    ) -> Self:
        """Fits a logistic regression. `whiten`, below 1, plays down the variation within labels."""
        head = cls.blank(pooled, labels)
        targets = head.indices(labels)
        if whiten:
            head = replace(head, whitening=_whitening(head.features(pooled), targets, whiten))
        weights = head.centre.new_ones(len(labels)) if weights is None else weights
        return replace(head, weight=_logistic_regression(head.features(pooled), targets, weights, inverse_l2))

    def tensors(self) -> dict[str, Tensor]:
        named = {"centre": self.centre, "whitening": self.whitening, "weight": self.weight}
        return {f"head.{name}": tensor for name, tensor in named.items() if tensor is not None}

    @classmethod
    def from_tensors(cls, labels: list[str], tensors: dict[str, Tensor]) -> Self:
        return cls(labels, tensors["head.centre"], tensors.get("head.whitening"), tensors["head.weight"])


def _class_means(features: Tensor, targets: Tensor) -> Tensor:
    counts = torch.bincount(targets)
    sums = features.new_zeros(len(counts), features.shape[1]).index_add_(0, targets, features)
    return sums / counts[:, None]


def _whitening(features: Tensor, targets: Tensor, amount: float) -> Tensor | None:
    """Gives a square root of the inverse of the covariance within labels, shrunk toward its mean variance."""
    residuals = (features - _class_means(features, targets)[targets]) / len(features) ** 0.5
    total, width = residuals.square().sum(), features.shape[1]
    if total < 1e-4:  # one row for each label
        return None
    floor = (1 - amount) * total / width
    if 2 * len(features) < width:  # then the rows' Gram matrix is far quicker, and has the same variances
        variances, axes = torch.linalg.eigh(residuals @ residuals.T)
        roots = (amount * variances.clamp(min=0) + floor).sqrt()
        spanned = axes.T @ residuals
        whitening: Tensor = spanned.T * (-amount / (roots * floor.sqrt() * (roots + floor.sqrt()))) @ spanned
        whitening.diagonal().add_(floor.rsqrt())
        return whitening
    covariance = amount * residuals.T @ residuals
    covariance.diagonal().add_(floor)
    root = torch.linalg.cholesky(covariance, upper=True)
    whitening = torch.linalg.solve_triangular(root, torch.eye(width, device=root.device), upper=True)
    return whitening.contiguous()


def _logistic_regression(features: Tensor, targets: Tensor, weights: Tensor, inverse_l2: float) -> Tensor:
    # Halfway to balanced, so that a new label with five rows is not drowned by old ones with hundreds.
    importance = weights * torch.bincount(targets, weights)[targets].rsqrt()
    importance /= importance.mean()
    weight = (10 * functional.normalize(_class_means(features, targets), dim=1)).requires_grad_()

    def loss() -> Tensor:
        errors = functional.cross_entropy(features @ weight.T, targets, reduction="none")
        return errors @ importance + weight.square().sum() / (2 * inverse_l2)

    minimize(loss, weight, history_size=10)
    return weight.detach()
