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
from everlearn.nn.encoder import Encoder, by_length
from learner.classification.calibration import MIN_ROWS, best_temperature
from learner.classification.dropped import Dropped
from learner.mbpa.replay import Trainer, train_one_pass
from learner.mbpa.writing import distinct_rows
from learner.training import TrainingInput

ClassificationInput = TrainingInput[ClassificationExample, ClassificationOptions]

_MAX_FITTED_ROWS = 20_000
# (whiten, freedom): the first suits many clean labels, such as intents, and the second a few noisy ones.
_SETTINGS = ((0.5, 10.0), (0.0, 3.0))
_HEAD_LEARNING_RATE = 0.05  # the features have unit length, so the weights must grow large


def refit(inputs: ClassificationInput, encoder: Encoder, memory: Rows) -> tuple[Head, Dropped]:
    """A head fitted on all labels at once has nothing to forget."""
    dropped, kept = Dropped.inherited(inputs), {row.id for row in memory}
    for domain in inputs.domains:
        lost = [row for row, _ in domain.remembered if row.id not in kept]
        dropped.add(domain.name, lost, encoder, inputs.vectors)
    head = _best_head(inputs, encoder, memory, dropped)
    for domain in inputs.domains:  # after the fit, which has these rows themselves
        dropped.add(domain.name, [row for row in domain.new if row.id not in kept], encoder, inputs.vectors)
    return head, dropped


def _best_head(inputs: ClassificationInput, encoder: Encoder, memory: Rows, dropped: Dropped) -> Head:
    rows = _evenly_sampled(distinct_rows(inputs.new_rows, list(memory)), inputs.options.seed)
    new_ids = {row.id for row in inputs.new_rows}
    old = [row for row in memory if row.id not in new_ids and not row.taught_at]
    pooled, weights = dropped.standing_in(
        rows, pooled_rows(encoder, rows, inputs.vectors).to(inputs.device), old
    )
    labels = [row.example.label for row in rows]
    known = set(labels)
    held_out = [row for row in inputs.held_out_rows if row.example.label in known]
    if len(held_out) < MIN_ROWS:
        return Head.fit(pooled, labels, weights=weights)

    tests = pooled_rows(encoder, held_out, inputs.vectors)
    tried: list[tuple[float, Head]] = []
    for whiten, freedom in _SETTINGS:
        inputs.on_progress(Progress(stage="fitting the head", fraction=len(tried) / len(_SETTINGS)))
        head = Head.fit(pooled, labels, whiten, freedom, weights)
        truth = head.indices([row.example.label for row in held_out])
        tried.append((best_temperature(head.features(tests) @ head.weight.T, truth)[0], head))
    return min(tried, key=lambda entry: entry[0])[1]


def train_as_published(
    inputs: ClassificationInput,
    keys: Encoder,
    parent: Classifier | None,
    memory: list[Row[ClassificationExample]],
    train: Trainer[ClassificationExample] = train_one_pass,
) -> tuple[Encoder, Head]:
    """The whole task network and its head, in one pass with sparse replay."""
    encoder = Encoder((parent.encoder if parent else keys).pretrained.trainable())
    labels = [row.example.label for row in distinct_rows(inputs.new_rows, memory)]
    head = (
        parent.head
        if parent
        else Head.blank(pooled_rows(keys, memory, inputs.vectors).to(inputs.device), labels)
    )
    added = list(dict.fromkeys(label for label in labels if label not in head.labels))
    weight = functional.pad(head.weight, (0, 0, 0, len(added))).clone().requires_grad_()
    head = replace(head, labels=head.labels + added, weight=weight)

    def loss_of(examples: list[ClassificationExample]) -> Tensor:
        ids = [encoder.tokens(example.text) for example in examples]
        batches = list(by_length([len(text) for text in ids]))
        pooled = torch.cat([encoder.pool([ids[index] for index in batch])[0] for batch in batches])
        truth = head.indices([examples[index].label for batch in batches for index in batch])
        return functional.cross_entropy(head.features(pooled) @ weight.T, truth)

    network = encoder.pretrained.network.train()
    groups = [{"params": network.parameters()}, {"params": [weight], "lr": _HEAD_LEARNING_RATE}]
    train(inputs, memory, groups, loss_of)
    return encoder, replace(head, weight=weight.detach())


def _evenly_sampled(rows: Rows, seed: int) -> Rows:
    """Bounds what a refit costs. The largest labels give way first."""
    if len(rows) <= _MAX_FITTED_ROWS:
        return rows
    seen: Counter[str] = Counter()
    ranks = {}
    for row in random.Random(seed).sample(rows, len(rows)):
        ranks[row.id] = 0 if row.taught_at else seen[row.example.label]
        seen[row.example.label] += 1
    return sorted(rows, key=lambda row: ranks[row.id])[:_MAX_FITTED_ROWS]
