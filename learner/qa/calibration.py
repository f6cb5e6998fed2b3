"""Measures what is familiar from the memory, and lets held-out rows choose the rest."""

from dataclasses import replace

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from everlearn.core.episodes import Vectors
from everlearn.nn.optimizing import minimize
from everlearn.qa.answerer import HEAD_STEPS, Answerer, Calibration
from everlearn.qa.features import Rows, cached_query_vectors
from learner.mbpa.calibration import MIN_ROWS, first_harmless_step
from learner.qa.evaluator import Attempt, ByStep, mean_f1

_SAMPLE = 500
_MIN_TOPIC_SPREAD = 0.2  # or else one passage, or a few alike, would blow their differences up
_RIGHT_FROM_F1 = 0.5


def measured_on_memory(answerer: Answerer, memory: Rows, vectors: Vectors) -> Answerer:
    """Sets the topic's weight in a key, and the usual distance from a question to its neighbours."""
    query_vectors = cached_query_vectors(answerer.key_encoder, memory, vectors)
    _, topics = query_vectors.chunk(2, 1)
    spread = max(topics.float().var(0, correction=0).sum().sqrt().item(), _MIN_TOPIC_SPREAD)
    answerer = replace(answerer, calibration=Calibration(topic_spread=spread))
    if len(memory) < 2:
        return answerer

    keys = torch.from_numpy(answerer.key_of(query_vectors))
    k = min(answerer.adaptation.neighbours, len(memory) - 1)
    numbers: dict[str, int] = {}
    passages = torch.tensor([numbers.setdefault(row.example.context, len(numbers)) for row in memory])
    # A new question will come with a new passage, unless the memory is mostly about one.
    groups = passages if len(memory) - passages.bincount().max() >= k else torch.arange(len(memory))
    sample = slice(None, None, len(memory) // _SAMPLE + 1)
    squares = torch.cdist(keys[sample], keys).square().masked_fill(groups[sample, None] == groups, torch.inf)
    usual = squares.topk(k, largest=False).values.mean(1).median().item()
    return replace(answerer, calibration=replace(answerer.calibration, usual_distance=usual))


def chosen_on_held_out(answerer: Answerer, results: ByStep, rows: Rows, max_bias: float) -> Answerer:
    """Sets the least bias toward answering that scores best, the adaptation step, and the scores' scale."""
    if not rows:
        return answerer
    biased = [replace(answerer.calibration, answer_bias=max_bias * share) for share in (0, 0.25, 0.5, 1)]
    calibration = max(biased, key=lambda one: mean_f1(results[None], rows, one))
    step = first_harmless_step(HEAD_STEPS, lambda one: mean_f1(results[one], rows, calibration))
    if len(rows) >= MIN_ROWS:
        calibration = _with_platt_scaling(calibration, [results[step or None][row.id] for row in rows])
    return replace(answerer, adaptation=replace(answerer.adaptation, head_step=step), calibration=calibration)


def _with_platt_scaling(calibration: Calibration, attempts: list[Attempt]) -> Calibration:
    """Makes a familiar question's score the chance that its best span is right."""
    answered = [attempt for attempt in attempts if attempt.spans]
    raw = torch.tensor([attempt.predict(calibration).spans[0][0] for attempt in answered]).logit(1e-6)
    right = torch.tensor([float(attempt.f1(None) >= _RIGHT_FROM_F1) for attempt in answered])
    familiarities = torch.tensor([attempt.familiarity for attempt in answered])
    change = torch.zeros(2, requires_grad=True)  # to the slope and the intercept

    def loss() -> torch.Tensor:
        logits = raw + familiarities * (change[0] * raw + change[1])
        return binary_cross_entropy_with_logits(logits, right, reduction="sum") + change.square().sum()

    minimize(loss, change)
    # A slope below 0 would turn the order of the spans round.
    return replace(calibration, slope=max(1 + change[0].item(), 0.05), intercept=change[1].item())
