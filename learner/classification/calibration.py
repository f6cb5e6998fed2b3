"""Lets held-out rows choose the adaptation's step, the scores' temperature, and what is out of scope."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import HEAD_STEPS, Classifier
from everlearn.classification.prediction import best_fit
from everlearn.classification.scope import scope_from_held_out
from learner.classification.evaluator import Evaluator

MIN_ROWS = 30  # fewer would set these figures by chance
_TEMPERATURES = [2 ** (power / 8) for power in range(-16, 17)]


def best_temperature(logits: Tensor, truth: Tensor) -> tuple[float, float]:
    """The lowest log loss, and the temperature that gives it."""
    # As in Platt's method, n right answers in n are taken to promise (n + 1) in (n + 2), not certainty.
    smoothing = 1 / (len(truth) + 2)
    return min(
        (
            functional.cross_entropy(logits / heat, truth, ignore_index=-1, label_smoothing=smoothing).item(),
            heat,
        )
        for heat in _TEMPERATURES
    )


def with_step(classifier: Classifier, exam: Evaluator) -> Classifier:
    """The first step that does no harm. A few hundred rows can't tell finer differences from noise."""
    unadapted = exam.right(None, classifier.specialists).sum()
    step = next(
        (step for step in HEAD_STEPS if exam.right(step, classifier.specialists).sum() >= unadapted), 0.0
    )
    return replace(classifier, adaptation=replace(classifier.adaptation, head_step=step))


def calibrated(classifier: Classifier, exam: Evaluator) -> Classifier:
    def temperature(step: float | None) -> float:
        return best_temperature(exam.log_probs(step, classifier.specialists), exam.truth)[1]

    calibration = replace(
        classifier.calibration,
        temperature=temperature(classifier.adaptation.head_step),
        unadapted_temperature=temperature(None),
    )
    if len(exam.labels) > 1:  # or else every text has the same logit
        distances = torch.tensor([found.distances[0] for found in exam.recalled])
        calibration = scope_from_held_out(calibration, best_fit(exam.classifier, exam.features), distances)
    return replace(classifier, calibration=calibration)
