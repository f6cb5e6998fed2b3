"""A ridge regression on frozen features, whose leave-one-out scores take only one fit."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.head import FEW_ROWS, Head
from learner.classification.label_names import spaced

_L2 = 1.0
_NOISE = 0.05  # the share of labels that is assumed to be wrong
_SCALES = [2 ** (power / 2) for power in range(-2, 14)]


class Probe:
    """A second opinion on labels. `left_out` has each row's scores from a fit without that row."""

    def __init__(
        self, pooled: Tensor, texts: Sequence[str], labels: Sequence[str], names: dict[str, Tensor]
    ) -> None:
        """`names` has some labels' own pooled layers, each of which counts as one more row."""
        self._head = Head.blank(pooled, labels, FEW_ROWS.characters)
        self.labels = self._head.labels
        self.truth = self._head.indices(labels)
        self.sizes = self.truth.bincount()
        names = {label: names[label] for label in self.labels if label in names}
        pooled = torch.cat([pooled, *(one[None] for one in names.values())])
        features = self._head.features(pooled, [*texts, *map(spaced, names)])
        targets = functional.one_hot(self._head.indices([*labels, *names])).to(features)
        self._weight, leverages = _ridge(features, targets)
        left_out = targets - (targets - features @ self._weight) / (1 - leverages[:, None])
        self.left_out = left_out[: len(labels)]
        self._scale = max(_SCALES, key=lambda scale: self._likelihoods(scale).log().sum().item())

    def scores(self, pooled: Tensor, texts: Sequence[str]) -> Tensor:
        """Scores rows that it was not fitted on."""
        return self._head.features(pooled, texts) @ self._weight

    def mislabel_chances(self, scores: Tensor, truth: Tensor) -> Tensor:
        """Gives the probability that each row's label is one of the wrong ones."""
        right, wrong = self._cases(self._scale * scores, truth)
        return wrong / (right + wrong)

    def _likelihoods(self, scale: float) -> Tensor:
        return torch.add(*self._cases(scale * self.left_out, self.truth))

    def _cases(self, logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the probabilities of a row having its label rightly, and by mistake."""
        own = logits.softmax(1).gather(1, truth[:, None])[:, 0]
        return (1 - _NOISE) * own, _NOISE * (1 - own) / max(len(self.labels) - 1, 1)


def _ridge(features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the weights, and each row's leverage. It inverts the smaller of the two Gram matrices."""
    is_dual = len(features) < features.shape[1]
    gram = features @ features.T if is_dual else features.T @ features
    gram.diagonal().add_(_L2)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    if is_dual:
        return features.T @ (inverse @ targets), 1 - _L2 * inverse.diagonal()
    return inverse @ (features.T @ targets), (features @ inverse * features).sum(1)
