"""The two ways to a new head: refitted on the memory's frozen features, or trained with the encoder.

A row's features are its mean token states at three depths of the encoder, and its 3-grams and 4-grams of
characters. Cross-validation chooses between a fit for many clean labels and one for a few noisy ones, which
relies less on the characters.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import Classifier, Rows, pooled_rows, texts_of
from everlearn.classification.example import ClassificationExample
from everlearn.classification.head import FEW_ROWS, Head, Setting
from everlearn.classification.options import ClassificationOptions
from everlearn.core.episodes import Vectors
from everlearn.core.examples import Row
from everlearn.core.reports import Progress
from everlearn.nn.encoder import Encoder, batches_by_length
from learner.classification.calibration import best_temperature
from learner.classification.dropped import DroppedRows
from learner.classification.label_names import fitting_names, spaced
from learner.mbpa.calibration import MIN_ROWS
from learner.mbpa.replay import Trainer, train_one_pass
from learner.mbpa.writing import distinct_rows, without
from learner.training import TrainingInput

ClassificationInput = TrainingInput[ClassificationExample, ClassificationOptions]

_MAX_FITTED_ROWS = 20_000
# The first suits many clean labels, such as intents, and the second a few noisy ones.
_SETTINGS = (Setting(0.5, 10.0, 0.4), Setting(0.0, 3.0, 0.2))
_HEAD_LEARNING_RATE = 0.05  # the features have unit length, so the weights must grow large


class Refitted(NamedTuple):
    head: Head  # on all the rows
    by_fold: list[Head]  # each without its fold
    dropped: DroppedRows


def refit(
    inputs: ClassificationInput, encoder: Encoder, memory: Rows, folds: list[Rows], parent: Classifier | None
) -> Refitted:
    """Fits a new head on the new rows and the memory together, so that it has nothing to forget."""
    dropped = DroppedRows.inherited(inputs)
    kept = {row.id for row in memory}
    for domain in inputs.domains:
        lost = [row for row, _ in domain.remembered if row.id not in kept and not row.held_out]
        dropped.add(domain.name, lost, encoder, inputs.vectors)
    rows = fitted_rows(inputs, memory)
    fit = partial(_fit, inputs, encoder, dropped, fitting_names(rows, encoder, inputs.vectors))
    settings: Sequence[Setting] = _SETTINGS
    if sum(map(len, folds)) < MIN_ROWS:
        settings = [FEW_ROWS]
    elif parent and len(inputs.uploaded_rows) < min(MIN_ROWS, len(rows) / 4):  # too few to change it
        settings = [_setting_of(parent.head)]
    tried = {setting: [fit(without(rows, fold), setting) for fold in folds] for setting in settings}
    best = settings[0]
    if len(settings) > 1:
        best = min(settings, key=lambda setting: _loss(tried[setting], folds, encoder, inputs.vectors))
    head = fit(rows, best)
    for domain in inputs.domains:  # after the fit, which has these rows themselves
        dropped.add(domain.name, [row for row in domain.new if row.id not in kept], encoder, inputs.vectors)
    return Refitted(head, tried[best], dropped)


def refit_parent(inputs: ClassificationInput, parent: Classifier, folds: list[Rows]) -> list[Head]:
    """Fits the parent's head again without each fold, since it has seen the rows that score it."""
    rows = evenly_sampled(inputs.parent_memory, _MAX_FITTED_ROWS, inputs.options.seed)
    names = fitting_names(rows, parent.encoder, inputs.vectors)
    fit = partial(_fit, inputs, parent.encoder, DroppedRows.inherited(inputs), names)
    return [fit(without(rows, fold), _setting_of(parent.head)) for fold in folds]


def fitted_rows(inputs: ClassificationInput, memory: Rows) -> Rows:
    return evenly_sampled(distinct_rows(inputs.uploaded_rows, memory), _MAX_FITTED_ROWS, inputs.options.seed)


def _setting_of(head: Head) -> Setting:
    return _SETTINGS[head.whitening is None]


def _fit(
    inputs: ClassificationInput,
    encoder: Encoder,
    dropped: DroppedRows,
    names: dict[str, Tensor],
    rows: Rows,
    setting: Setting,
) -> Head:
    inputs.on_progress(Progress(stage="fitting the head"))
    old = [row for row in inputs.old_among(rows) if not row.taught_at]
    pooled, weights = dropped.compensate(
        rows, pooled_rows(encoder, rows, inputs.vectors).to(inputs.device), old
    )
    labels = [row.example.label for row in rows]
    named = [label for label in dict.fromkeys(labels) if label in names]
    pooled = torch.cat([pooled, *(names[label][None].to(pooled) for label in named)])
    weights = functional.pad(weights, (0, len(named)), value=1)
    return Head.fit(pooled, [*texts_of(rows), *map(spaced, named)], labels + named, setting, weights)


def _loss(heads: list[Head], folds: list[Rows], encoder: Encoder, vectors: Vectors) -> float:
    """Adds up each fold's log loss at its best temperature."""
    total = 0.0
    for head, fold in zip(heads, folds, strict=True):
        known = set(head.labels)
        if rows := [row for row in fold if row.example.label in known]:
            truth = head.indices([row.example.label for row in rows])
            logits = head.logits(pooled_rows(encoder, rows, vectors), texts_of(rows))
            total += len(rows) * best_temperature(logits, truth)[0]
    return total


def train_as_published(
    inputs: ClassificationInput,
    key_encoder: Encoder,
    parent: Classifier | None,
    memory: list[Row[ClassificationExample]],
    train: Trainer[ClassificationExample] = train_one_pass,
) -> tuple[Encoder, Head]:
    """Trains the whole encoder and its head, in one pass with sparse replay."""
    encoder = Encoder((parent.encoder if parent else key_encoder).pretrained.trainable())
    labels = [row.example.label for row in distinct_rows(inputs.new_rows, memory)]
    if parent:
        head = parent.head
    else:
        head = Head.blank(pooled_rows(key_encoder, memory, inputs.vectors).to(inputs.device), labels)
    added = list(dict.fromkeys(label for label in labels if label not in head.labels))
    weight = functional.pad(head.weight, (0, 0, 0, len(added))).clone().requires_grad_()
    head = replace(head, labels=head.labels + added, weight=weight)

    def loss_of(examples: list[ClassificationExample]) -> Tensor:
        ids = [encoder.token_ids(example.text) for example in examples]
        batches = list(batches_by_length([len(text) for text in ids]))
        pooled = torch.cat([encoder.pool([ids[index] for index in batch])[0] for batch in batches])
        ordered = [examples[index] for batch in batches for index in batch]
        logits = head.logits(pooled, [example.text for example in ordered])
        return functional.cross_entropy(logits, head.indices([example.label for example in ordered]))

    network = encoder.pretrained.network.train()
    groups = [{"params": network.parameters()}, {"params": [weight], "lr": _HEAD_LEARNING_RATE}]
    train(inputs, memory, groups, loss_of)
    return encoder, replace(head, weight=weight.detach())


def evenly_sampled(rows: Rows, count: int, seed: int) -> Rows:
    """Samples the rows, to bound what a fit costs. The largest labels lose rows first."""
    if len(rows) <= count:
        return rows
    seen: Counter[str] = Counter()
    ranks = {}
    for row in random.Random(seed).sample(rows, len(rows)):
        ranks[row.id] = 0 if row.taught_at else seen[row.example.label]
        seen[row.example.label] += 1
    return sorted(rows, key=lambda row: ranks[row.id])[:count]
