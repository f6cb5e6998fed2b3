"""Learns what counts as out of scope, from texts that are all in scope."""

from dataclasses import replace

import torch
from torch import Tensor

from everlearn.classification.classifier import Calibration
from everlearn.core.episodes import Array

_FALSE_POSITIVE_RATE = 0.05
_DISTANCE_WEIGHT = 0.5  # beside the top logit's, each in its own spread
_SAMPLE = 500
_SAME_TEXT = 0.01


def scope_from_held_out(calibration: Calibration, top_logits: Tensor, distances: Tensor) -> Calibration:
    """Sets the thresholds. A text is in scope if a label fits it well, or a stored text is very near."""
    penalty = _DISTANCE_WEIGHT * _spread(top_logits) / _spread(distances)
    fits = top_logits.cpu() - penalty * distances
    return replace(
        calibration,
        logit=(fits.quantile(_FALSE_POSITIVE_RATE).item(), _spread(fits)),
        distance=(distances.median().item(), _spread(distances)),
        distance_penalty=penalty,
    )


def calibration_from_memory(logits: Tensor, keys: Array) -> Calibration:
    """Calibrates with no held-out rows, from the head's `logits` and the `keys` of the stored rows.

    A text is out of scope if it is farther from the stored texts than nearly all of them are from each other.
    """
    calibration = Calibration(typical_logit=max(logits.amax(1).median().item(), 1.0))
    stored = torch.from_numpy(keys)
    distances = torch.cdist(stored[:: len(stored) // _SAMPLE + 1], stored)
    nearest = distances.masked_fill(distances < _SAME_TEXT, torch.inf).amin(1)
    if not nearest.isfinite().all():
        return calibration
    return replace(
        calibration, distance=(nearest.quantile(1 - _FALSE_POSITIVE_RATE).item(), _spread(nearest))
    )


def _spread(values: Tensor) -> float:
    return max(values.std().item(), 1e-2)
