"""Takes a trial's network through its tasks. Adaptation comes later, so one run serves several methods."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from benchmarks.papers.course import Course, VectorsInRam
from benchmarks.papers.mbpa.baselines import train_agem, train_jointly
from benchmarks.papers.mbpa.tasks import Task
from benchmarks.papers.mbpa.trial import Trial
from everlearn.core.examples import Kind, Row
from everlearn.core.settings import Settings
from everlearn.kinds import KINDS
from learner.kinds import LEARNERS
from learner.mbpa.replay import Trainer, train_one_pass
from learner.mbpa.writing import write_memory
from learner.training import TrainingInput, TrainingResult

_BATCH_SIZE = 16
_REPLAY_INTERVAL = 100


def train_on_tasks(
    trial: Trial,
    tasks: list[Task],
    train: Callable[[TrainingInput[Any, Any], list[Row[Any]], Trainer[Any]], None],
    vectors: VectorsInRam,
    device: torch.device,
) -> Course[Any]:
    """Trains on each task in turn: with `train`, or with the product's own method if the trial says so."""
    trainers: dict[str, Trainer[Any]] = {
        "stream": train_one_pass,
        "agem": train_agem,
        "joint": partial(train_jointly, epochs=trial.epochs),
    }

    def learn(inputs: TrainingInput[Any, Any]) -> TrainingResult[Any]:
        exemplars, memory = write_memory(inputs, group_of=lambda _, domain: domain)
        train(inputs, memory, trainers[trial.training])
        return TrainingResult({}, exemplars, None, lambda *_: {}, {})

    given = {
        "backbone": trial.backbone,
        "write_probability": trial.write_probability,
        "learning_rate": trial.learning_rate,
        "batch_size": _BATCH_SIZE,
        "replay_interval": _REPLAY_INTERVAL,
        "replay_size": round(trial.replay_share * _REPLAY_INTERVAL),
    }
    options = KINDS[Kind(trial.kind)].effective_options(given | (trial.options or {}), {}, Settings())
    course = Course(
        LEARNERS[Kind(trial.kind)].learn if trial.training == "product" else learn, options, device, vectors
    )
    for together in [tasks] if trial.training == "joint" else [[task] for task in tasks]:
        course.teach(*(task.domain for task in together))
    return course
