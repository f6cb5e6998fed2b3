"""The two ways to a new head: refitted on the memory's frozen features, or trained with the encoder."""

import random
from collections import Counter
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import Classifier, Rows, pooled_rows
from everlearn.classification.example import ClassificationExample
from everlearn.classification.head import Head
from everlearn.classification.options import ClassificationOptions
from everlearn.core.examples import Row
from everlearn.core.reports import Progress
from everlearn.nn.encoder import Encoder, batches_by_length
from learner.classification.calibration import best_temperature
from learner.classification.dropped import DroppedRows
from learner.mbpa.calibration import MIN_ROWS
from learner.mbpa.replay import Trainer, train_one_pass
from learner.mbpa.writing import distinct_rows
from learner.training import TrainingInput

ClassificationInput = TrainingInput[ClassificationExample, ClassificationOptions]

_MAX_FITTED_ROWS = 20_000
# (whiten, inverse_l2): the first suits many clean labels, such as intents, and the second a few noisy ones.
_SETTINGS = ((0.5, 10.0), (0.0, 3.0))
_HEAD_LEARNING_RATE = 0.05  # the features have unit length, so the weights must grow large


def refit(inputs: ClassificationInput, encoder: Encoder, memory: Rows) -> tuple[Head, DroppedRows]:
    """Fits a new head on the new rows and the memory together, so that it has nothing to forget."""
    dropped = DroppedRows.inherited(inputs)
    kept = {row.id for row in memory}
    for domain in inputs.domains:
        lost = [row for row, _ in domain.remembered if row.id not in kept]
        dropped.add(domain.name, lost, encoder, inputs.vectors)
    head = _best_head(inputs, encoder, memory, dropped)
    for domain in inputs.domains:  # after the fit, which has these rows themselves
        dropped.add(domain.name, [row for row in domain.new if row.id not in kept], encoder, inputs.vectors)
    return head, dropped


def _best_head(inputs: ClassificationInput, encoder: Encoder, memory: Rows, dropped: DroppedRows) -> Head:
    rows = _evenly_sampled(distinct_rows(inputs.new_rows, memory), inputs.options.seed)
    old = [row for row in inputs.old_among(memory) if not row.taught_at]
    pooled = pooled_rows(encoder, rows, inputs.vectors).to(inputs.device)
    pooled, weights = dropped.compensate(rows, pooled, old)
    labels = [row.example.label for row in rows]
    known = set(labels)
    held_out = [row for row in inputs.held_out_rows if row.example.label in known]
    if len(held_out) < MIN_ROWS:
        return Head.fit(pooled, labels, weights=weights)

    tests = pooled_rows(encoder, held_out, inputs.vectors)
    tried: list[tuple[float, Head]] = []
    for whiten, inverse_l2 in _SETTINGS:
        inputs.on_progress(Progress(stage="fitting the head", fraction=len(tried) / len(_SETTINGS)))
        head = Head.fit(pooled, labels, whiten, inverse_l2, weights)
        truth = head.indices([row.example.label for row in held_out])
        tried.append((best_temperature(head.logits(tests), truth)[0], head))
    return min(tried, key=lambda entry: entry[0])[1]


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
        truth = head.indices([examples[index].label for batch in batches for index in batch])
        return functional.cross_entropy(head.logits(pooled), truth)

    network = encoder.pretrained.network.train()
    groups = [{"params": network.parameters()}, {"params": [weight], "lr": _HEAD_LEARNING_RATE}]
    train(inputs, memory, groups, loss_of)
    return encoder, replace(head, weight=weight.detach())


def _evenly_sampled(rows: Rows, seed: int) -> Rows:
    """Samples the rows, to bound what a refit costs. The largest labels lose rows first."""
    if len(rows) <= _MAX_FITTED_ROWS:
        return rows
    seen: Counter[str] = Counter()
    ranks = {}
    for row in random.Random(seed).sample(rows, len(rows)):
        ranks[row.id] = 0 if row.taught_at else seen[row.example.label]
        seen[row.example.label] += 1
    return sorted(rows, key=lambda row: ranks[row.id])[:_MAX_FITTED_ROWS]
