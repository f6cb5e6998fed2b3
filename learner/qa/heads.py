"""The two ways to a better reader: its span head alone on stored states, or all of it."""

import math
import random

import torch
from torch import Tensor

from everlearn.core.examples import Row
from everlearn.core.reports import Progress
from everlearn.nn.optimizing import gradient_step, warm_up_then_decay
from everlearn.qa.answerer import Answerer
from everlearn.qa.example import QaExample
from everlearn.qa.features import SpanFeatures, cached_span_features
from everlearn.qa.options import QaOptions
from everlearn.qa.reader import Reader
from learner.mbpa.replay import Trainer, train_one_pass
from learner.training import TrainingInput

QaInput = TrainingInput[QaExample, QaOptions]

_EPOCHS, _BATCH_SIZE, _LEARNING_RATE, _REPLAYED = 3, 16, 1e-3, 100
_MAX_NEW = 10_000  # their states are all in RAM, and a head this small has no use for more


def train_head(inputs: QaInput, answerer: Answerer, memory: list[Row[QaExample]]) -> Tensor:
    """Trains the last version's head further, on the new rows and a few old ones."""
    rng = random.Random(inputs.options.seed)
    new, old = inputs.new_rows, inputs.replayable(memory)
    if len(new) > _MAX_NEW:
        new = rng.sample(new, _MAX_NEW)
    rows = new + rng.sample(old, min(len(old), _REPLAYED))
    stored = cached_span_features(answerer.reader, rows, inputs.vectors)
    useful = SpanFeatures.of(stored).targets.flatten(1).any(1).nonzero()[:, 0]
    if not len(useful):
        return answerer.head

    head = answerer.head.clone().requires_grad_()
    optimizer = torch.optim.Adam([head], lr=_LEARNING_RATE)
    schedule = warm_up_then_decay(optimizer, _EPOCHS * math.ceil(len(useful) / _BATCH_SIZE))
    for epoch in range(1, _EPOCHS + 1):
        for batch in useful[torch.randperm(len(useful))].split(_BATCH_SIZE):
            states, targets = SpanFeatures.of(stored[batch].to(head))
            logits = (states @ head.T).masked_fill(~states.any(2, keepdim=True), -1e9)
            loss = -(targets * logits.log_softmax(1)).sum(1).mean()
            gradient_step(optimizer, loss)
            schedule.step()
            progress = Progress(stage="training", fraction=epoch / _EPOCHS, epoch=epoch, loss=loss.item())
            inputs.on_progress(progress)
    return head.detach()


def train_as_published(
    inputs: QaInput, start: Reader, memory: list[Row[QaExample]], train: Trainer[QaExample] = train_one_pass
) -> bytes:
    """Trains the whole reader, in one pass with sparse replay, and gives its file."""
    reader = Reader(start.pretrained.trainable())

    def loss_of(examples: list[QaExample]) -> Tensor | None:
        golds = [gold for example in examples if (gold := reader.gold(example))]
        return reader.losses(golds).mean() if golds else None

    train(inputs, memory, [{"params": reader.pretrained.network.train().parameters()}], loss_of)
    return reader.pretrained.save()
