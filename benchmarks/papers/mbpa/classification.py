"""Runs a classification trial, and scores it with each way of adapting."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from benchmarks.papers.course import Course, VectorsInRam
from benchmarks.papers.ledger import Result
from benchmarks.papers.mbpa.tasks import SPLITS, Task, tasks_of
from benchmarks.papers.mbpa.training import train_on_tasks
from benchmarks.papers.mbpa.trial import Trial
from everlearn.classification.classifier import HEAD_STEPS, Classifier, Rows, key_of, pooled_rows, texts_of
from everlearn.classification.prediction import classify_texts
from everlearn.core.examples import Row
from everlearn.core.options import MbpaOptions
from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation, Mode, adapt_class_head
from everlearn.nn.encoder import Encoder
from learner.classification.evaluator import Evaluator, Fold
from learner.classification.heads import train_as_published
from learner.classification.states import MiddleStates
from learner.mbpa.replay import Trainer
from learner.training import TrainingInput

STEPS = (3, 10, 30, 100)


def run(trial: Trial, data: Path, vectors: VectorsInRam, device: torch.device) -> Result:
    keys = Encoder(pretrained.default_backbone(trial.backbone, "encoder", device))
    tasks, trained = tasks_of(trial, data), list[Classifier]()

    def train(inputs: TrainingInput[Any, Any], memory: list[Row[Any]], trainer: Trainer[Any]) -> None:
        encoder, head = train_as_published(inputs, keys, trained.pop() if trained else None, memory, trainer)
        trained.append(Classifier(keys, encoder, head, Adaptation.of(MbpaOptions(), HEAD_STEPS[0])))

    course = train_on_tasks(trial, tasks, train, vectors, device)
    if course.files:
        classifier = Classifier.load(course.files, device)
        return {split: _served(classifier, course, tasks, split) for split in SPLITS}
    # Saved and loaded, for the checksum that its vectors are cached under.
    classifier = replace(
        trained[0], encoder=Encoder(pretrained.load(trained[0].encoder.pretrained.save(), device))
    )
    result: Result = {}
    for split in SPLITS:
        rows = [row for task in tasks for row in task.scored[split]]
        truth = classifier.head.indices([row.example.label for row in rows])
        ways = _ways_to_adapt(classifier, course, rows, trial)
        result[split] = {
            way: 100 * (logits.argmax(1) == truth).double().mean().item() for way, logits in ways
        }
    if trial.fully_adapted_rows:
        sample = [row for task in tasks for row in task.scored["test"][: trial.fully_adapted_rows]]
        result["modes"] = _modes_compared(classifier, course, sample)
    return result


def _ways_to_adapt(
    classifier: Classifier, course: Course[Any], rows: Rows, trial: Trial
) -> Iterator[tuple[str, Tensor]]:
    """As published, with equal weights on the neighbours, but of the head alone."""
    head, vectors, memory = classifier.head, course.vectors, course.memory
    queries = head.features(pooled_rows(classifier.encoder, rows, vectors), texts_of(rows))
    yield "none", queries @ head.weight.T
    if trial.training != "stream":
        return
    stored = head.features(pooled_rows(classifier.encoder, memory, vectors), texts_of(memory))
    labels = head.indices([row.example.label for row in memory])
    asked, kept = (
        torch.from_numpy(key_of(pooled_rows(classifier.key_encoder, one, vectors))) for one in (rows, memory)
    )
    nearest = torch.cdist(asked, kept).argsort(1)
    choices = {f"K={count}": nearest[:, :count] for count in trial.neighbours}
    choices["random"] = torch.rand(nearest.shape).argsort(1)[:, :32]
    for name, chosen in choices.items():
        weights = torch.full(chosen.shape, 1 / chosen.shape[1]).to(queries)
        for step in STEPS:
            rates, steps = queries.new_full([len(rows)], step), classifier.adaptation.steps
            parts = (slice(at, at + 128) for at in range(0, len(rows), 128))
            logits = [
                adapt_class_head(
                    head.weight,
                    queries[at],
                    stored[chosen[at]],
                    labels[chosen[at]],
                    weights[at],
                    rates[at],
                    steps,
                )
                for at in parts
            ]
            yield f"{name} step={step}", torch.cat(logits)


def _evaluator(classifier: Classifier, course: Course[Any], rows: Rows) -> Evaluator:
    states = MiddleStates(classifier.encoder, lambda _: None)
    return Evaluator([Fold(classifier, course.memory, rows)], course.vectors, states)


def _served(classifier: Classifier, course: Course[Any], tasks: list[Task], split: str) -> dict[str, Any]:
    evaluator = _evaluator(classifier, course, [row for task in tasks for row in task.scored[split]])
    step, specialists = classifier.adaptation.head_step, classifier.specialists
    sets = {task.domain.name: evaluator.accuracy(step, specialists, task.scored[split]) for task in tasks}
    return {"served": fmean(sets.values()), "sets": sets}


def _modes_compared(classifier: Classifier, course: Course[Any], rows: Rows) -> dict[str, Any]:
    """Through the served path, one text at a time."""
    evaluator, modes = _evaluator(classifier, course, rows), dict[Mode, Any]()
    served = classifier.with_memory_labels(classifier.episodes(course.memory, course.vectors)[1])
    for mode in ("none", "head", "full"):
        started, right = time.process_time(), []
        for row, found in zip(rows, evaluator.retrievals, strict=True):
            texts = [row.example.text]
            encoded = classifier.encoder.encode(texts)
            [prediction] = classify_texts(served, texts, encoded, [found], [mode], lambda: None)
            right.append(int(prediction.ranking[0][0] == row.example.label))
        modes[mode] = {"right": right, "cpu_seconds_a_text": (time.process_time() - started) / len(rows)}
    return {str(mode): found for mode, found in modes.items()}
