"""The training loop of a generator: a fixed course, or one that stops early."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import cycle, islice
from operator import add
from typing import Any, cast

import torch
from torch import Tensor, nn

from everlearn.core.errors import InvalidInput
from everlearn.core.reports import Progress
from everlearn.generation.networks.generator import Generator
from everlearn.generation.options import Training
from learner.generation.ewc import Consolidation
from learner.generation.parallel import in_parallel

_CLIP_NORM = 0.5
_MIN_STEPS_PER_EPOCH = 8  # patience counts epochs, so an epoch of a small task must not be one step
_MIN_GAIN = 1e-3
_WARM_UP = 0.1  # of a fixed course
_BATCHES_SORTED_TOGETHER = 6
_SCORED_AT_ONCE = 16


@dataclass(frozen=True)
class Rows:
    """Encoded by the generator."""

    new: Sequence[Any]
    exemplars: Sequence[Any]
    validation: Sequence[Any]
    rehearsals: Sequence[Any] = ()


@dataclass(frozen=True)
class Fit:
    epochs: int
    best_epoch: int
    validation_loss: float | None


def fit(
    generator: Generator,
    rows: Rows,
    consolidation: Consolidation | None,
    training: Training,
    on_progress: Callable[[Progress], None],
) -> Fit:
    """Trains in place. With `patience`, it ends on the weights of the best epoch."""
    network, patience = generator.trainable, training.patience
    _set_dropout(network, training.dropout)
    optimizer = torch.optim.Adam(network.parameters(), lr=training.learning_rate, fused=True)
    best, best_weights = Fit(0, 0, math.inf), network.state_dict()
    progress = Progress(stage="training")

    for epoch, batches in enumerate(islice(_epochs(rows, training), training.epochs), 1):
        network.train()
        total: Tensor | float = 0.0
        for step, batch in enumerate(batches):
            if patience is None:
                done = (epoch - 1 + (step + 0.5) / len(batches)) / training.epochs
                optimizer.param_groups[0]["lr"] = training.learning_rate * min(done / _WARM_UP, 1 - done)
                progress = progress.model_copy(update={"fraction": round(done, 2)})
            on_progress(progress)
            # Threads would draw dropout's random numbers in no set order.
            total += _set_gradients(generator, batch, 1 if training.dropout else generator.batches_at_once)
            if consolidation:
                consolidation.add_gradient(network.parameters())
            torch.nn.utils.clip_grad_norm_(network.parameters(), _CLIP_NORM)
            optimizer.step()

        mean_loss = float(total) / len(batches)  # read once an epoch, since each reading waits for a GPU
        losses = row_losses(generator, rows.validation)
        validation_loss = math.fsum(losses) / len(losses) if losses else None
        if not math.isfinite(mean_loss + (validation_loss or 0)):
            raise InvalidInput("training diverged; try a lower learning_rate or ewc_weight")
        fraction = progress.fraction
        if patience is None or (validation_loss or 0) < (best.validation_loss or 0) - _MIN_GAIN:
            best, best_weights = Fit(epoch, epoch, validation_loss), copy.deepcopy(network.state_dict())
        if patience is not None:
            if epoch - best.best_epoch >= patience:
                break
            # The end is `patience` epochs after the best so far, as far as anyone can know.
            fraction = max(fraction, epoch / min(best.best_epoch + patience, training.epochs))
        progress = Progress(
            stage="training",
            fraction=fraction,
            epoch=epoch,
            loss=mean_loss,
            validation_loss=validation_loss,
        )

    network.load_state_dict(best_weights)
    return Fit(epoch, best.best_epoch, best.validation_loss)


def _set_gradients(generator: Generator, batch: Sequence[Any], threads: int) -> Tensor:
    """Gives the batch's mean loss, and leaves its gradient on the weights."""
    weights = list(generator.trainable.parameters())

    def share_of(part: Sequence[Any]) -> tuple[Tensor, ...]:
        loss = generator.losses(part).sum() / len(batch)
        return loss.detach(), *torch.autograd.grad(loss, weights, materialize_grads=True)

    parts: list[list[Any]] = [[] for _ in range(min(threads, len(batch)))]
    for row in sorted(batch, key=len, reverse=True) if threads > 1 else batch:
        min(parts, key=lambda part: sum(map(len, part))).append(row)
    loss, *gradients = (reduce(add, one) for one in zip(*in_parallel(share_of, parts, threads), strict=True))
    for one, gradient in zip(weights, gradients, strict=True):
        one.grad = gradient.contiguous()
    return cast(Tensor, loss)


def _set_dropout(network: nn.Module, rate: float) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = rate


def row_losses(
    generator: Generator, rows: Sequence[Any], check: Callable[[], None] = lambda: None
) -> list[float]:
    generator.trainable.eval()
    order, losses = sorted(range(len(rows)), key=lambda index: len(rows[index])), dict[int, float]()
    batches = [order[start : start + _SCORED_AT_ONCE] for start in range(0, len(rows), _SCORED_AT_ONCE)]

    @torch.no_grad()
    def scored(batch: list[int]) -> dict[int, float]:
        return dict(zip(batch, generator.losses([rows[index] for index in batch]).tolist(), strict=True))

    for found in in_parallel(scored, batches, generator.batches_at_once):
        check()
        losses |= found
    return [losses[index] for index in range(len(rows))]


def _epochs(rows: Rows, training: Training) -> Iterator[list[list[Any]]]:
    """Each epoch's batches: all the new rows, and the next share of the exemplars and rehearsals."""
    replayed = math.ceil(min(len(rows.exemplars), training.replay_ratio * len(rows.new)))
    rehearsed = math.ceil(min(len(rows.rehearsals), training.rehearsal_ratio * len(rows.new)))
    exemplars, rehearsals = cycle(_shuffled(rows.exemplars)), cycle(rows.rehearsals)
    size = min(training.batch_size, math.ceil((len(rows.new) + replayed) / _MIN_STEPS_PER_EPOCH))
    # Rows of like length waste less on padding. The recurrent networks, which stop early, pad nothing.
    span = size * (1 if training.patience else _BATCHES_SORTED_TOGETHER)
    while True:
        old = [*islice(exemplars, replayed), *islice(rehearsals, rehearsed)]
        mixed = _shuffled([*rows.new, *old])
        mixed = [row for at in range(0, len(mixed), span) for row in sorted(mixed[at : at + span], key=len)]
        parts = torch.arange(len(mixed)).tensor_split(math.ceil(len(mixed) / size))
        yield _shuffled([[mixed[index] for index in part.tolist()] for part in parts])


def _shuffled(items: Sequence[Any]) -> list[Any]:
    return [items[index] for index in torch.randperm(len(items)).tolist()]
