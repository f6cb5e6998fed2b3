"""The paper's methods, put together from the learner's parts."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from benchmarks.papers.arper.baselines import Distilling, at_random, herded, imagined
from benchmarks.papers.arper.tasks import Task
from benchmarks.papers.arper.trial import Trial
from everlearn.generation.networks.generator import Generator, load_generator, untrained_generator
from everlearn.generation.networks.recurrent import RecurrentGenerator
from everlearn.generation.options import GenerationOptions, Training
from everlearn.generation.templates import Aligned
from learner.budget import share_budget
from learner.generation.ewc import Consolidation, adaptive_weight, fisher_of
from learner.generation.exemplars import prioritize
from learner.generation.fitting import Rows, fit, row_losses

Step = tuple[Generator, dict[str, Any]]  # after a task, and what the task cost
Rankings = dict[str, list[Aligned]]

_BETA = 0.5
_VALIDATION_EXEMPLARS = 100


def learn_in_turn(trial: Trial, tasks: list[Task], work: Path, device: torch.device) -> Iterator[Step]:
    generator, cost = _first_task(trial, tasks[0], work, device), dict[str, Any]()
    ranked: dict[str, Rankings] = {"train": {}, "valid": {}}
    for number, task in enumerate(tasks):
        torch.manual_seed(1000 * trial.seed + number)
        if number:
            sizes = {earlier.name: len(earlier.sound("train")) for earlier in tasks[:number]}
            exemplars = _exemplars(trial, ranked["train"], sizes, trial.budget)
            validation = _exemplars(trial, ranked["valid"], sizes, _VALIDATION_EXEMPLARS)
            cost = _train(
                trial,
                generator,
                task,
                imagined(generator, exemplars) if trial.pseudo else exemplars,
                validation,
            )
        yield generator, cost
        for split, rankings in ranked.items():
            rankings[task.name] = _ranked(trial, generator, task.sound(split))


def _train(
    trial: Trial, generator: Generator, task: Task, exemplars: list[Aligned], validation: list[Aligned]
) -> dict[str, Any]:
    """Algorithm 2, with the baselines' penalties as alternatives to EWC."""
    started, old_words, new = time.process_time(), generator.words, task.sound("train")
    anchors = [weights.detach().clone() for weights in generator.trainable.parameters()]
    fisher = fisher_of(generator, exemplars, lambda _: None) if trial.ewc else None
    generator.grow(new)
    penalty = None
    if fisher:
        weight = adaptive_weight(trial.ewc, old_words, generator.words - old_words)
        penalty = Consolidation(anchors, fisher, weight if trial.adaptive else trial.ewc)
    elif trial.l2:
        penalty = Consolidation(anchors, list(map(torch.ones_like, anchors)), trial.l2)

    if trial.replay == "all":
        new, exemplars = new + exemplars, []
    elif not trial.trains_on_exemplars:
        exemplars = []
    training = _training(trial, generator, new)
    validation = task.sound("valid") + validation if training.patience else []
    rows = Rows(*map(generator.encode, (new, exemplars, validation)))
    learner: Any = generator
    if trial.distillation and isinstance(generator, RecurrentGenerator):
        learner = Distilling(generator, old_words, rows.new, trial.distillation)
    fitted = fit(learner, rows, penalty, training, lambda _: None)
    return {"epochs": fitted.epochs, "cpu_seconds_an_epoch": (time.process_time() - started) / fitted.epochs}


def _training(trial: Trial, generator: Generator, new: list[Aligned]) -> Training:
    """The product's batch size, epochs and patience, since the paper's suit six times our rows."""
    options = GenerationOptions(backbone=trial.backbone, dropout=trial.dropout)
    return options.training(len(new), sum(map(len, generator.encode(new))))._replace(replay_ratio=math.inf)


def _first_task(trial: Trial, task: Task, work: Path, device: torch.device) -> Generator:
    """All methods start from the same weights, as in the paper."""
    folder = work / "-".join(
        map(str, (trial.backbone.rpartition("/")[2], task.name, trial.most_rows, trial.seed))
    )
    if not (folder / "done").exists():
        torch.manual_seed(trial.seed)
        generator = untrained_generator(trial.backbone, device)
        _train(Trial(trial.order, trial.backbone), generator, task, [], [])
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in (generator.save() | {"done": b""}).items():
            (folder / name).write_bytes(content)
    return load_generator({path.name: path.read_bytes() for path in folder.iterdir()}, device)


def _ranked(trial: Trial, generator: Generator, rows: list[Aligned]) -> list[Aligned]:
    if trial.replay == "prioritized":
        losses = row_losses(generator, generator.encode(rows))
        return [rows[index] for index, _ in prioritize([row.shape for row in rows], losses, _BETA)]
    if trial.replay == "herding":
        return herded(rows, trial.budget)
    return [] if trial.replay == "none" else at_random(rows, trial.seed)


def _exemplars(trial: Trial, rankings: Rankings, sizes: dict[str, int], budget: int) -> list[Aligned]:
    places = {name: len(rows) for name, rows in rankings.items()}
    if trial.replay != "all":
        places = share_budget(budget, sizes, places, floor=0)
    return [row for name, count in places.items() for row in rankings[name][:count]]
