"""Runs a trial, and scores the network's own greedy output after each task."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from benchmarks.papers.arper.published import Step, learn_in_turn
from benchmarks.papers.arper.tasks import Task, tasks_in
from benchmarks.papers.arper.trial import Trial
from benchmarks.papers.course import Course
from benchmarks.papers.ledger import Result
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.networks.generator import load_generator
from everlearn.generation.networks.sclstm import Sclstm
from everlearn.generation.options import GenerationOptions
from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from learner.generation import arper

_GRID = (24, 24)


def run(trial: Trial, data: Path, work: Path, device: torch.device) -> Result:
    tasks = tasks_in(data, trial.order, trial.most_rows)
    course = (
        learn_in_turn(trial, tasks, work, device) if trial.options is None else _product(trial, tasks, device)
    )
    steps, weights = [], []
    for number, (generator, cost) in enumerate(course, len(tasks) if trial.replay == "joint" else 1):
        step: dict[str, Any] = dict(cost)
        for split in ("valid", "test"):
            seen = [row for task in tasks[:number] for row in task.templates[split]]
            shapes = list({row.shape: None for row in seen})
            said = dict(zip(shapes, generator.greedy(shapes), strict=True))
            step[split] = {"all": _scores(said, seen), "first": _scores(said, tasks[0].templates[split])}
        steps.append(step)
        if isinstance(network := generator.trainable, Sclstm):
            weights.append(network.from_hidden.weight.detach()[: 4 * network.width].clone())
    change = {"weight_change": _change(*weights[:2])} if weights and _is_plotted(trial) else {}
    return {"steps": steps, **change}


def _product(trial: Trial, tasks: list[Task], device: torch.device) -> Iterator[Step]:
    options = GenerationOptions(backbone=trial.backbone, seed=trial.seed, **trial.options or {})
    course = Course(arper.learn, options, device)
    for number in [len(tasks) - 1] if trial.replay == "joint" else range(len(tasks)):
        started = time.process_time()
        taught = tasks[: number + 1] if trial.replay in ("all", "joint") else [tasks[number]]
        result = course.teach(*(one.domain for one in taught))
        epochs: Any = result.training["epochs"]
        cost = {"epochs": epochs, "cpu_seconds_an_epoch": (time.process_time() - started) / epochs}
        generator = load_generator(result.files, device)
        generator.settle()
        yield generator, cost


def _scores(said: dict[Shape, str], rows: list[Aligned]) -> dict[str, float | None]:
    shapes = [row.shape for row in rows]
    own = [said[shape] for shape in shapes]
    return {"ser": slot_error_rate(own, shapes), "bleu": bleu(own, shapes, [row.template for row in rows])}


def _is_plotted(trial: Trial) -> bool:
    is_plain = trial == Trial("052134", ewc=trial.ewc, dropout=trial.dropout)
    return is_plain and bool(trial.ewc or trial.dropout)


def _change(before: torch.Tensor, after: torch.Tensor) -> list[list[int]]:
    """How far the hidden layer's weights moved over the second task, in thousandths, on a coarse grid."""
    grid: list[list[int]] = (
        (1000 * functional.adaptive_avg_pool2d((after - before).abs()[None], _GRID)[0]).int().tolist()
    )
    return grid
