"""Learns what counts as out of scope, from texts that are all in scope."""

from dataclasses import replace

import torch
from torch import Tensor

from everlearn.classification.classifier import Calibration
from everlearn.core.episodes import Array

_FALSE_ALARMS = 0.05
_SAMPLE = 500
_SAME_TEXT = 0.01


def scope_from_held_out(calibration: Calibration, top_logits: Tensor, distances: Tensor) -> Calibration:
    """The top logit is the better sign. A text closer to a stored one than most are is in scope anyway."""
    return replace(
        calibration,
        logit=(top_logits.quantile(_FALSE_ALARMS).item(), _spread(top_logits)),
        distance=(distances.median().item(), _spread(distances)),
    )


def calibration_from_memory(logits: Tensor, keys: Array) -> Calibration:
    """With nothing held out, a text is out of scope if it is farther from the stored ones than they nearly
    ever are from each other. `logits` are the head's, for stored rows.
    """
    calibration = Calibration(typical_logit=max(logits.amax(1).median().item(), 1.0))
    stored = torch.from_numpy(keys)
    distances = torch.cdist(stored[:: len(stored) // _SAMPLE + 1], stored)
    nearest = distances.masked_fill(distances < _SAME_TEXT, torch.inf).amin(1)
    if not nearest.isfinite().all():
        return calibration
    return replace(calibration, distance=(nearest.quantile(1 - _FALSE_ALARMS).item(), _spread(nearest)))


def _spread(values: Tensor) -> float:
    return max(values.std().item(), 1e-2)
