"""Tunes a specialist where frozen features do badly, and keeps it only if held-out rows say that it helps."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import Rows
from everlearn.classification.head import Head
from everlearn.classification.specialist import Specialist
from everlearn.core.reports import Progress
from everlearn.nn.encoder import by_length
from learner.classification.calibration import MIN_ROWS, best_temperature
from learner.classification.evaluator import Evaluator
from learner.classification.states import MiddleStates
from learner.descent import descend, warm_up_then_decay

_MAX_NEW, _MAX_REPLAYED, _HEAD_ROWS = 6_000, 1_000, 1_200
_BATCH_SIZE, _LEARNING_RATE, _HEAD_LEARNING_RATE = 16, 3e-4, 1e-3
_MAX_EPOCHS, _ROWS_IN_ALL_EPOCHS = 3, 3_000
_SHARES = (0.0, 0.35, 0.7, 1.0)


def weighed(specialists: Sequence[Specialist], exam: Evaluator, step: float) -> list[Specialist]:
    """Each with the share that suits today's held-out rows. One that no longer helps is dropped."""
    kept = []
    for specialist in specialists:
        if len(places := _places_with(specialist.labels, exam)) >= MIN_ROWS:
            tried = [replace(specialist, share=share) for share in _SHARES]
            kept.append(min(tried, key=lambda one: _loss([one], exam, step, places)))
    return [specialist for specialist in kept if specialist.share]


def with_tuning(
    specialists: list[Specialist],
    new: Rows,
    memory: Rows,
    exam: Evaluator,
    step: float,
    states: MiddleStates,
    on_progress: Callable[[Progress], None],
) -> list[Specialist]:
    """One specialist for the new rows' labels, in place of those that share a label with it, if better."""
    labels = {row.example.label for row in new}
    overlapping = [specialist for specialist in specialists if not labels.isdisjoint(specialist.labels)]
    labels.update(*(specialist.labels for specialist in overlapping))
    start = max(overlapping, key=lambda one: len(one.labels), default=None) or Specialist.branch_off(
        states.encoder
    )
    if start is None or len(labels) < 2:
        return specialists

    draws, new_ids = random.Random(torch.initial_seed()), {row.id for row in new}
    old = [row for row in memory if row.example.label in labels and row.id not in new_ids]
    rows = draws.sample(new, min(len(new), _MAX_NEW)) + draws.sample(old, min(len(old), _MAX_REPLAYED))
    draws.shuffle(rows)
    tuned = _tune(start, states.of(rows), [row.example.label for row in rows], draws, on_progress)

    challengers = weighed([tuned], exam, step)
    places = _places_with(tuned.labels, exam)
    if not challengers or _loss(challengers, exam, step, places) >= _loss(overlapping, exam, step, places):
        return specialists
    return [specialist for specialist in specialists if labels.isdisjoint(specialist.labels)] + challengers


def _tune(
    start: Specialist,
    states: list[Tensor],
    labels: list[str],
    draws: random.Random,
    on_progress: Callable[[Progress], None],
) -> Specialist:
    """Few rows get more epochs. The head is fitted first, or its early errors would scramble the layers."""
    on_progress(Progress(stage="tuning"))
    specialist, scale = _with_fitted_head(start, states, labels)
    specialist, places = (
        specialist.trainable(),
        {label: index for index, label in enumerate(specialist.labels)},
    )
    targets = torch.tensor([places[label] for label in labels], device=specialist.weight.device)
    groups = [
        {"params": specialist.layers.parameters()},
        {"params": [specialist.weight], "lr": _HEAD_LEARNING_RATE / scale},
    ]
    optimizer = torch.optim.AdamW(groups, lr=_LEARNING_RATE, fused=True)

    # Texts of like length go together, within blocks small enough to keep the labels mixed.
    order = sorted(range(len(states)), key=lambda index: (index // 256, len(states[index])))
    epoch = [order[at : at + _BATCH_SIZE] for at in range(0, len(order), _BATCH_SIZE)]
    batches = []
    for _ in range(min(_MAX_EPOCHS, max(1, _ROWS_IN_ALL_EPOCHS // len(states)))):
        draws.shuffle(epoch)
        batches += epoch
    schedule = warm_up_then_decay(optimizer, len(batches))
    for done, batch in enumerate(batches, 1):
        loss = functional.cross_entropy(specialist.logits([states[index] for index in batch]), targets[batch])
        descend(optimizer, loss)
        schedule.step()
        number = 1 + (done - 1) // len(epoch)
        on_progress(Progress(stage="tuning", fraction=done / len(batches), epoch=number, loss=loss.item()))
    optimizer.zero_grad()
    return replace(
        specialist, layers=specialist.layers.requires_grad_(False), weight=specialist.weight.detach()
    )


def _with_fitted_head(start: Specialist, states: list[Tensor], labels: list[str]) -> tuple[Specialist, float]:
    """And the typical length of a centred vector, which the head's weights are scaled by."""
    one_of_each = {label: index for index, label in enumerate(labels)}
    sample = sorted({*range(min(len(states), _HEAD_ROWS)), *one_of_each.values()})
    batches = [
        [sample[place] for place in batch] for batch in by_length([len(states[index]) for index in sample])
    ]
    with torch.no_grad():
        pooled = torch.cat([start.pool([states[index] for index in batch]) for batch in batches])
    head = Head.fit(pooled[:, None], [labels[index] for batch in batches for index in batch], freedom=2.0)
    scale = max((pooled - head.centre).norm(dim=1).mean().item(), 1e-3)
    return replace(start, labels=head.labels, centre=head.centre[0], weight=head.weight / scale), scale


def _places_with(labels: list[str], exam: Evaluator) -> list[int]:
    wanted = set(labels)
    return [place for place, row in enumerate(exam.rows) if row.example.label in wanted]


def _loss(specialists: Sequence[Specialist], exam: Evaluator, step: float, places: list[int]) -> float:
    return best_temperature(exam.log_probs(step, specialists)[places], exam.truth[places])[0]
