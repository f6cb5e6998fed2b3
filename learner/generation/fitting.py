"""The training loop of a generator, with early stopping."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from everlearn.errors import InvalidInput
from everlearn.models.generation.generator import Encoded, Generator
from everlearn.options import GenerationOptions
from everlearn.reports import Progress
from learner.generation.ewc import Consolidation

_CLIP_NORM = 0.5
_MIN_STEPS_PER_EPOCH = 8  # patience counts epochs, so an epoch of a small task must not be one step
_MIN_GAIN = 1e-3


@dataclass(frozen=True)
class Fit:
    epochs: int
    best_epoch: int
    validation_loss: float


def fit(
    generator: Generator,
    rows: Sequence[Encoded],
    validation: Sequence[Encoded],
    consolidation: Consolidation | None,
    options: GenerationOptions,
    tell: Callable[[Progress], None],
) -> Fit:
    """Trains in place, and ends on the weights of the best epoch."""
    network = generator.network
    network.dropout = options.dropout
    optimizer = torch.optim.Adam(network.parameters(), lr=options.learning_rate, fused=True)
    batch_size = min(options.batch_size, math.ceil(len(rows) / _MIN_STEPS_PER_EPOCH))
    best_loss, best_epoch, best_weights = math.inf, 0, network.state_dict()
    progress = Progress(stage="training")

    for epoch in range(1, options.epochs + 1):
        network.train()
        total = 0.0
        for batch in torch.randperm(len(rows)).tensor_split(math.ceil(len(rows) / batch_size)):
            tell(progress)
            loss = generator.losses([rows[index] for index in batch.tolist()]).mean()
            optimizer.zero_grad()
            loss.backward()
            if consolidation:
                consolidation.add_gradient(network.parameters())
            torch.nn.utils.clip_grad_norm_(network.parameters(), _CLIP_NORM)
            optimizer.step()
            total += loss.item() * len(batch)

        validation_loss = math.fsum(row_losses(generator, validation)) / len(validation)
        if not math.isfinite(validation_loss + total):
            raise InvalidInput("training diverged; try a lower learning_rate or ewc_weight")
        if validation_loss < best_loss - _MIN_GAIN:
            best_loss, best_epoch, best_weights = validation_loss, epoch, copy.deepcopy(network.state_dict())
        if epoch - best_epoch >= options.patience:
            break
        # The end is `patience` epochs after the best so far, as far as anyone can know.
        fraction = max(progress.fraction, epoch / min(best_epoch + options.patience, options.epochs))
        progress = Progress(
            stage="training",
            fraction=fraction,
            epoch=epoch,
            loss=total / len(rows),
            validation_loss=validation_loss,
        )

    network.load_state_dict(best_weights)
    return Fit(epoch, best_epoch, best_loss)


@torch.no_grad()
def row_losses(generator: Generator, rows: Sequence[Encoded], batch_size: int = 256) -> list[float]:
    generator.network.eval()
    batches = (rows[start : start + batch_size] for start in range(0, len(rows), batch_size))
    return [loss for batch in batches for loss in generator.losses(batch).tolist()]
