"""Lets rows that a fit has not seen choose the scores' temperature, and what is out of scope."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import Classifier
from everlearn.classification.example import OUT_OF_SCOPE
from everlearn.classification.scope import scope_from_held_out
from learner.classification.evaluator import Evaluator
from learner.mbpa.calibration import MIN_ROWS

_TEMPERATURES = [2 ** (power / 8) for power in range(-16, 17)]


def best_temperature(logits: Tensor, truth: Tensor) -> tuple[float, float]:
    """Finds the lowest log loss, and the temperature that gives it."""
    # As in Platt's method, n right answers in n are taken to promise (n + 1) in (n + 2), not certainty.
    smoothing = 1 / (len(truth) + 2)
    loss = partial(functional.cross_entropy, target=truth, ignore_index=-1, label_smoothing=smoothing)
    return min((loss(logits / temperature).item(), temperature) for temperature in _TEMPERATURES)


def with_temperatures(classifier: Classifier, evaluator: Evaluator) -> Classifier:
    adapted, unadapted = (
        best_temperature(evaluator.log_probs(step, classifier.specialists), evaluator.truth)[1]
        for step in (classifier.adaptation.head_step, None)
    )
    calibration = replace(classifier.calibration, temperature=adapted, unadapted_temperature=unadapted)
    return replace(classifier, calibration=calibration)


def with_scope(classifier: Classifier, evaluator: Evaluator) -> Classifier:
    """Sets the thresholds for what is out of scope. Specialists have no part in them."""
    evaluator = evaluator.only(lambda row: row.example.label != OUT_OF_SCOPE)
    if len(evaluator.labels) < 2 or len(evaluator.rows) < MIN_ROWS:  # one label gives every text one logit
        return classifier
    distances = torch.tensor([retrieval.distances[0] for retrieval in evaluator.retrievals])
    calibration = scope_from_held_out(classifier.calibration, evaluator.top_logits(), distances)
    return replace(classifier, calibration=calibration)
