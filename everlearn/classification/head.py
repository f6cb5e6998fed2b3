"""A linear head over an encoder's pooled layers and a text's characters, and how it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.characters import BUCKETS, character_features
from everlearn.nn.optimizing import minimize

_ROWS_FOR_HALF_THE_WHITENING = 500  # few rows show the variation poorly


class Setting(NamedTuple):
    whiten: float  # below 1: how far to play down the variation within labels
    inverse_l2: float
    characters: float


FEW_ROWS = Setting(0.0, 10.0, 0.4)  # where no rows can be spared to choose by


@dataclass(frozen=True)
class Head:
    """A weight vector for each label, and the transform from texts and their pooled layers to features."""

    labels: list[str]
    centre: Tensor  # [blocks, width]
    whitening: Tensor | None
    weight: Tensor  # [labels, blocks × width], and then a column for each bucket of characters
    characters: float = 0.0  # the length of their features, where the pooled layers' is 1

    def layer_features(self, pooled: Tensor) -> Tensor:
        """Centres and normalizes pooled layers. Uncentred, some encoders put all texts in a narrow cone."""
        centred = pooled.to(self.centre).view(-1, *self.centre.shape) - self.centre
        stacked = functional.normalize(centred, dim=2).flatten(1)
        return functional.normalize(stacked if self.whitening is None else stacked @ self.whitening, dim=1)

    def features(self, pooled: Tensor, texts: Sequence[str]) -> Tensor:
        layers = self.layer_features(pooled)
        if not self.characters:
            return layers
        characters = self.characters * character_features(texts).to(layers)
        return functional.normalize(torch.cat([layers, characters], 1), dim=1)

    def logits(self, pooled: Tensor, texts: Sequence[str]) -> Tensor:
        return self.features(pooled, texts) @ self.weight.T

    def indices(self, labels: Sequence[str]) -> Tensor:
        """Gives each label's row in `weight`."""
        return self.weight.new_tensor([self._places[label] for label in labels], dtype=torch.long)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @classmethod
    def blank(cls, pooled: Tensor, labels: Sequence[str], characters: float = 0.0) -> Self:
        """Makes a head with zero weights, centred on `pooled`."""
        centre = pooled.mean(0, dtype=torch.float32)
        known = list(dict.fromkeys(labels))
        weight = centre.new_zeros(len(known), centre.numel() + (BUCKETS if characters else 0))
        return cls(known, centre, None, weight, characters)

    @classmethod
    def fit(
        cls,
        pooled: Tensor,
        texts: Sequence[str],
        labels: Sequence[str],
        setting: Setting,
        weights: Tensor | None = None,
    ) -> Self:
        """Fits a logistic regression."""
        head = cls.blank(pooled, labels, setting.characters)
        targets = head.indices(labels)
        if setting.whiten:
            amount = setting.whiten * len(labels) / (len(labels) + _ROWS_FOR_HALF_THE_WHITENING)
            head = replace(head, whitening=_whitening(head.layer_features(pooled), targets, amount))
        weights = head.centre.new_ones(len(labels)) if weights is None else weights
        weight = _logistic_regression(head.features(pooled, texts), targets, weights, setting.inverse_l2)
        return replace(head, weight=weight)

    def tensors(self) -> dict[str, Tensor]:
        named = {"centre": self.centre, "whitening": self.whitening, "weight": self.weight}
        named["characters"] = torch.tensor([self.characters], dtype=torch.float64)
        return {f"head.{name}": tensor for name, tensor in named.items() if tensor is not None}

    @classmethod
    def from_tensors(cls, labels: list[str], tensors: dict[str, Tensor]) -> Self:
        centre, whitening, weight = (
            tensors["head.centre"],
            tensors.get("head.whitening"),
            tensors["head.weight"],
        )
        return cls(labels, centre, whitening, weight, float(tensors.get("head.characters", 0)))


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
