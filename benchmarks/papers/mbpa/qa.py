"""Runs a question-answering trial, and scores it with each way of adapting."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from benchmarks.papers.course import VectorsInRam
from benchmarks.papers.ledger import Result
from benchmarks.papers.mbpa.tasks import SPLITS, tasks_of
from benchmarks.papers.mbpa.training import train_on_tasks
from benchmarks.papers.mbpa.trial import Trial
from everlearn.core.episodes import Array
from everlearn.core.examples import Row
from everlearn.core.options import MbpaOptions
from everlearn.core.settings import Settings
from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation
from everlearn.qa.answerer import HEAD_STEPS, Answerer, Calibration
from everlearn.qa.reader import Reader
from learner.mbpa.replay import Trainer
from learner.qa.evaluator import Candidate, evaluate
from learner.qa.heads import train_as_published
from learner.training import TrainingInput

STEPS = (3e-4, 1e-3, 3e-3)
# As published: the key is the question alone, and every question is adapted on.
_UNGATED = Calibration(topic_spread=1e9, usual_distance=1e9)


class _RandomKeys(Answerer):
    def key_of(self, query_vectors: Tensor) -> Array:
        return torch.rand(len(query_vectors), 16).numpy()


def run(trial: Trial, data: Path, vectors: VectorsInRam, device: torch.device) -> Result:
    tasks, readers = tasks_of(trial, data), [pretrained.default_backbone(trial.backbone, "reader", device)]

    def train(inputs: TrainingInput[Any, Any], memory: list[Row[Any]], trainer: Trainer[Any]) -> None:
        readers.append(
            pretrained.load(train_as_published(inputs, Reader(readers.pop()), memory, trainer), device)
        )

    course = train_on_tasks(trial, tasks, train, vectors, device)
    if course.files:
        answerer = Answerer.load(course.files, device)
        candidates = {"served": Candidate(answerer, course.memory, [answerer.adaptation.head_step])}
    else:
        keys = pretrained.default_backbone(Settings().question_backbone, "encoder", device)
        adaptation = Adaptation.of(MbpaOptions(), HEAD_STEPS[0])
        answerer = replace(Answerer.from_backbones(keys, readers[0], adaptation), calibration=_UNGATED)
        candidates = {"none": Candidate(answerer, [], [None])}
        if trial.training == "stream":
            candidates["K=32"] = Candidate(answerer, course.memory, STEPS)
            candidates["random"] = Candidate(_RandomKeys(**vars(answerer)), course.memory, STEPS)

    result: Result = {}
    for split in SPLITS:
        rows = [row for task in tasks for row in task.scored[split]]
        evaluations = evaluate(list(candidates.values()), rows, vectors, lambda _: None)
        # By the best span: every question here has an answer, and the paper's readers always give one.
        result[split] = {}
        for name, by_step in zip(candidates, evaluations, strict=True):
            for step, attempts in by_step.items():
                way = name if name in ("none", "served") else f"{name} step={step}"
                result[split][way] = 100 * fmean(attempt.f1(None) for attempt in attempts.values())
    return result
