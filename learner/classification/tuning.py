"""Tunes a specialist where frozen features do badly, and keeps it unless held-out rows speak against it."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import Rows
from everlearn.classification.head import Head, Setting
from everlearn.classification.specialist import Specialist
from everlearn.core.reports import Progress
from everlearn.nn.encoder import batches_by_length
from everlearn.nn.optimizing import gradient_step, warm_up_then_decay
from learner.classification.calibration import best_temperature
from learner.classification.evaluator import Evaluator
from learner.classification.states import MiddleStates
from learner.mbpa.calibration import MIN_ROWS

_MAX_NEW, _MAX_REPLAYED, _HEAD_ROWS = 6_000, 1_000, 1_200
_BATCH_SIZE, _LEARNING_RATE, _HEAD_LEARNING_RATE = 16, 3e-4, 1e-3
_MAX_EPOCHS, _ROWS_IN_ALL_EPOCHS = 3, 2_250
# Each share's prior cost, in nats. A few dozen rows often miss a real gain, and a blend seldom does harm.
_SHARES = {0.0: 1.0, 0.35: 0.0, 0.7: 0.0, 1.0: 1.0}
_SCALES = (1.0, 0.5, 0.25, 0.125)
_FOR_THE_NEWER = 2.0  # in nats too: it has learned the new rows as well


def with_best_shares(given: Sequence[Specialist], evaluator: Evaluator, step: float) -> list[Specialist]:
    """Gives each specialist the share and scale that suit the held-out rows. Drops any that does harm."""
    kept = []
    for specialist in given:
        labels = set(specialist.labels)
        if sum(row.example.label in labels for row in evaluator.rows) >= MIN_ROWS:
            pairs = ((share, scale) for share in _SHARES for scale in (_SCALES if share else _SCALES[:1]))
            tried = (replace(specialist, share=share, scale=scale) for share, scale in pairs)
            kept.append(min(tried, key=lambda one: _loss([one], evaluator, step) + _SHARES[one.share]))
    return [specialist for specialist in kept if specialist.share]


def with_tuning(
    specialists: list[Specialist],
    new: Rows,
    memory: Rows,
    evaluator: Evaluator,
    step: float,
    states: MiddleStates,
) -> list[Specialist]:
    """Tunes a specialist for the new rows' labels. If better, it replaces those that share a label."""
    labels = {row.example.label for row in new}
    overlapping = [specialist for specialist in specialists if not labels.isdisjoint(specialist.labels)]
    labels.update(*(specialist.labels for specialist in overlapping))
    rng = random.Random(torch.initial_seed())
    new_ids = {row.id for row in new}
    old = [
        row for row in memory if row.example.label in labels and row.id not in new_ids and not row.held_out
    ]
    # Layers that were tuned on these very rows would only learn them by heart.
    continued = overlapping if len(old) > _MAX_REPLAYED else []
    start = max(continued, key=lambda one: len(one.labels), default=None) or Specialist.branch_off(
        states.encoder
    )
    if start is None or len(labels) < 2:
        return specialists
    rows = rng.sample(new, min(len(new), _MAX_NEW)) + rng.sample(old, min(len(old), _MAX_REPLAYED))
    rng.shuffle(rows)
    tuned = _tune(start, rows, states, rng)

    challengers = with_best_shares([tuned], evaluator, step)
    loss = partial(_loss, evaluator=evaluator, step=step)
    if not challengers or loss(challengers) >= loss(overlapping) + _FOR_THE_NEWER:
        return specialists
    return [specialist for specialist in specialists if labels.isdisjoint(specialist.labels)] + challengers


def _tune(start: Specialist, rows: Rows, middle: MiddleStates, rng: random.Random) -> Specialist:
    """Fits the head, and then trains it with the layers. An unfitted head's errors would scramble them."""
    states = middle.of(rows)
    labels = [row.example.label for row in rows]
    middle.on_progress(Progress(stage="tuning"))
    specialist, scale = _with_fitted_head(start, states, labels)
    specialist = specialist.trainable()
    targets = torch.tensor([specialist.labels.index(label) for label in labels], device=start.weight.device)
    groups = [
        {"params": specialist.layers.parameters()},
        {"params": [specialist.weight], "lr": _HEAD_LEARNING_RATE / scale},
    ]
    optimizer = torch.optim.AdamW(groups, lr=_LEARNING_RATE, fused=True)

    # Texts of like length go together, within blocks small enough to keep the labels mixed.
    order = sorted(range(len(states)), key=lambda index: (index // 256, len(states[index])))
    epoch = [order[at : at + _BATCH_SIZE] for at in range(0, len(order), _BATCH_SIZE)]
    batches = []
    # Few rows get more epochs.
    for _ in range(min(_MAX_EPOCHS, max(1, round(_ROWS_IN_ALL_EPOCHS / len(states))))):
        rng.shuffle(epoch)
        batches += epoch
    schedule = warm_up_then_decay(optimizer, len(batches))
    for done, batch in enumerate(batches, 1):
        loss = functional.cross_entropy(specialist.logits([states[index] for index in batch]), targets[batch])
        gradient_step(optimizer, loss)
        schedule.step()
        number = 1 + (done - 1) // len(epoch)
        progress = Progress(stage="tuning", fraction=done / len(batches), epoch=number, loss=loss.item())
        middle.on_progress(progress)
    optimizer.zero_grad()
    specialist.layers.requires_grad_(False)
    return replace(specialist, weight=specialist.weight.detach())


def _with_fitted_head(start: Specialist, states: list[Tensor], labels: list[str]) -> tuple[Specialist, float]:
    """Fits the head. Also gives the typical length of a centred vector, which scales the head's weights."""
    one_of_each = {label: index for index, label in enumerate(labels)}
    sample = sorted({*range(min(len(states), _HEAD_ROWS)), *one_of_each.values()})
    lengths = [len(states[index]) for index in sample]
    batches = [[sample[at] for at in batch] for batch in batches_by_length(lengths)]
    with torch.no_grad():
        pooled = torch.cat([start.pool([states[index] for index in batch]) for batch in batches])
    ordered = [labels[at] for batch in batches for at in batch]
    head = Head.fit(pooled[:, None], (), ordered, Setting(whiten=0, inverse_l2=2, characters=0))
    scale = max((pooled - head.centre).norm(dim=1).mean().item(), 1e-3)
    return replace(start, labels=head.labels, centre=head.centre[0], weight=head.weight / scale), scale


def _loss(specialists: Sequence[Specialist], evaluator: Evaluator, step: float) -> float:
    """Adds up the log loss of all labels' rows, since they will share one temperature."""
    return len(evaluator.rows) * best_temperature(evaluator.log_probs(step, specialists), evaluator.truth)[0]
