"""Logistic regression on sets of features, pulled toward weights that are known beforehand."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from everlearn.core.priority import yield_to_requests

Floats = NDArray[np.floating[Any]]

_STEPS, _LEARNING_RATE = 60, 0.5


def indicators(rows: Sequence[Iterable[Hashable]], columns: Mapping[Any, int]) -> Floats:
    """Gives a matrix with a 1 for each row's known features."""
    matrix = np.zeros((len(rows), len(columns)), np.float32)
    for at, row in enumerate(yield_to_requests(rows)):
        matrix[at, [columns[feature] for feature in row if feature in columns]] = 1
    return matrix


def fit(
    inputs: Floats, targets: Floats, prior: Floats, l2: float, link: Callable[[Floats], Floats]
) -> Floats:
    """Finds the weights by AdaGrad. `link` turns the rows' logits into probabilities."""
    weights = prior.astype(np.float32)
    squares = np.full_like(weights, 1e-2)
    for _ in yield_to_requests(range(_STEPS)):
        errors = (link(inputs @ weights) - targets).astype(np.float32)
        gradient = inputs.T @ errors + l2 * (weights - prior)
        squares += gradient**2
        weights -= _LEARNING_RATE * gradient / np.sqrt(squares)
    return weights


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    shares: Floats = odds / odds.sum(1, keepdims=True)
    return shares
