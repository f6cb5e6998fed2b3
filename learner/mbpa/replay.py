"""MbPA++'s training, as published: one pass over the new rows, with sparse replay from the memory."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from everlearn.core.episodes import ExampleT
from everlearn.core.examples import Row
from everlearn.core.options import MbpaOptions
from everlearn.core.reports import Progress
from everlearn.nn.optimizing import gradient_step
from learner.training import TrainingInput

T = TypeVar("T")
Groups = list[dict[str, Any]]  # an optimizer's parameter groups
LossOf = Callable[[list[ExampleT]], Tensor | None]
Trainer = Callable[[TrainingInput[ExampleT, Any], list[Row[ExampleT]], Groups, LossOf[ExampleT]], None]


def sparse_replay(
    new: Sequence[T], memory: Sequence[T], is_written: Callable[[T], bool], seen: int, options: MbpaOptions
) -> Iterator[list[T]]:
    """Yields the batches to train on. `seen` counts earlier tasks' rows, so small tasks get replay too."""
    rng = random.Random(options.seed)
    pool = list(memory)
    stream = rng.sample(new, len(new))
    for start in range(0, len(stream), options.batch_size):
        batch = stream[start : start + options.batch_size]
        yield batch
        pool += filter(is_written, batch)
        due = (seen + len(batch)) // options.replay_interval - seen // options.replay_interval
        seen += len(batch)
        for _ in range(due if pool and options.replay_size else 0):
            yield rng.sample(pool, min(options.replay_size, len(pool)))


def train_one_pass(
    inputs: TrainingInput[ExampleT, Any],
    memory: list[Row[ExampleT]],
    groups: Groups,
    loss_of: LossOf[ExampleT],
) -> None:
    """Trains on each new row once, with sparse replay. `memory` is what will be stored at the end."""
    new, options = inputs.new_rows, inputs.options
    written = {row.id for row in memory}
    seen = sum(domain.size for domain in inputs.domains) - len(new)
    batches = list(
        sparse_replay(new, inputs.replayable(memory), lambda row: row.id in written, seen, options)
    )
    optimizer = torch.optim.Adam(groups, lr=options.learning_rate, fused=True)
    for done, batch in enumerate(batches, 1):
        loss = loss_of([row.example for row in batch])
        if loss is not None:
            gradient_step(optimizer, loss)
            fraction = done / len(batches)
            inputs.on_progress(Progress(stage="training", fraction=fraction, epoch=1, loss=loss.item()))
