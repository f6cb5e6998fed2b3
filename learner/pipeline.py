"""The path that every kind of task takes: gather its rows, train, score, judge, and store the files."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import torch

from everlearn.core.errors import Conflict, Outage
from everlearn.core.examples import Example
from everlearn.core.reports import Progress, Report, TaskScores
from everlearn.core.settings import Settings
from everlearn.core.wire.tasks import Mode
from everlearn.kinds import KINDS
from learner import gate
from learner.kinds import LEARNERS
from learner.training import Domain, TrainingInput, TrainingResult
from memory_store import examples, versions
from memory_store.cases import list_cases
from memory_store.database import Connection
from memory_store.memory import update_since
from memory_store.models import get_model
from memory_store.queue import Candidate
from memory_store.records import Model, Task, Version
from memory_store.store import Store
from memory_store.tasks import check_backbone
from memory_store.vectors import VectorCache

_MIN_ROWS_TO_SCORE = 5
_RETRY_SECONDS = 0.5
T = TypeVar("T")


def train(
    store: Store,
    task: Task,
    settings: Settings,
    device: torch.device,
    on_progress: Callable[[Progress], None],
) -> Candidate:
    """Trains a task's version, and stores its files. The caller publishes what this returns."""
    started = time.monotonic()
    spec = LEARNERS[task.kind]
    with store.database.read() as connection:
        model = get_model(connection, task.model)
        domains, task_ids = _read_domains(connection, model, task)
        parent = versions.find_version(connection, model.id, model.live_version)
        ancestry = versions.ancestry(connection, model.id, model.live_version)
        memory = update_since(connection, model, model.live_version, None).rows
        cases = list_cases(connection, model)
        edits = spec.edits_since(connection, model.id, model.live_version)

    options = KINDS[task.kind].effective_options(task.options, parent.options if parent else {}, settings)
    builds_on_parent = parent and task.mode is not Mode.RETRAIN
    files = None
    if parent and builds_on_parent:
        files = _retry_on_outage(partial(store.artifacts.get, task.model_id, parent.files), on_progress)

    torch.manual_seed(options.seed)
    vectors = VectorCache(store.database, lambda done: on_progress(Progress(stage="encoding", fraction=done)))
    memory = memory if builds_on_parent else [row for row in memory if row.taught_at]
    inputs = TrainingInput(domains, options, files, memory, vectors, device, on_progress, cases, edits)
    result = spec.learn(inputs)
    if parent and not builds_on_parent:  # the method's `before` is then the bare backbone's
        result = replace(result, before=None)

    scores = []
    for index, domain in enumerate(domains):
        on_progress(Progress(stage="scoring", fraction=index / len(domains)))
        scores.append(_score(domain, result, parent))
    scored = list(zip(domains, scores, strict=True))
    verdict = gate.judge(spec, scored, ancestry, cases, result.after, settings.gate_margin)
    on_progress(Progress(stage="publishing", fraction=1.0))
    checksums = _retry_on_outage(partial(store.artifacts.put, task.model_id, result.files), on_progress)
    seconds = round(time.monotonic() - started, 1)
    report = Report(tasks=scores, training=result.training, notes=result.notes, seconds=seconds, gate=verdict)
    return Candidate(
        parent=parent.number if parent else 0,
        task_ids=task_ids,
        options=options.model_dump(),
        files=checksums,
        exemplars=result.exemplars,
        report=report,
    )


def _retry_on_outage(use_artifacts: Callable[[], T], on_progress: Callable[[Progress], None]) -> T:
    """Retries until the artifact store is back, so that no training is thrown away."""
    while True:
        try:
            return use_artifacts()
        except Outage as error:
            on_progress(Progress(stage=f"waiting: {error}"))
            time.sleep(_RETRY_SECONDS)


def _read_domains(connection: Connection, model: Model, task: Task) -> tuple[list[Domain[Any]], list[int]]:
    """Reads the new version's domains, and the ids of their tasks.

    Of the older rows it reads only the exemplars and the held-out ones, so that the cost stays bounded.
    """
    tasks_by_name = versions.domains_in_use(connection, model.id, model.live_version)
    if task.mode is Mode.RETRAIN:
        new_tasks, remembered = tasks_by_name, {}
    else:
        check_backbone(connection, model, task.options)
        new_tasks = {task.name: [task.id]}
        remembered = examples.remembered_rows(connection, model, model.live_version)
        if task.mode is Mode.REPLACE:
            remembered[task.name], tasks_by_name[task.name] = [], []
        tasks_by_name.setdefault(task.name, []).append(task.id)
    domains = [
        Domain(
            name=name,
            size=examples.count_training_rows(connection, task_ids),
            new=examples.training_rows(connection, task.kind, new_tasks.get(name, [])),
            remembered=remembered.get(name, []),
            held_out=examples.held_out_rows(connection, task.kind, task_ids),
            newly_held_out=examples.held_out_rows(connection, task.kind, new_tasks.get(name, [])),
        )
        for name, task_ids in tasks_by_name.items()
    ]
    if not any(domain.new for domain in domains):
        raise Conflict("no row is left to train on: each was deleted, retired or is held out for scoring")
    return domains, [task_id for ids in tasks_by_name.values() for task_id in ids]


def _score(domain: Domain[Example], result: TrainingResult[Example], parent: Version | None) -> TaskScores:
    before = after = None
    if len(domain.held_out) >= _MIN_ROWS_TO_SCORE:
        after = result.after(domain.held_out, domain.name)
        parent_scores = parent.report.tasks if parent else []
        earlier = next((task for task in parent_scores if task.name == domain.name), None)
        is_unchanged = earlier and not domain.new and earlier.held_out == len(domain.held_out)
        if result.before and (result.rescores_parent or not is_unchanged):
            before = result.before(domain.held_out, domain.name)
        elif earlier:  # retraining comes here too: it must work even if the parent's weights are damaged
            before = earlier.after
    return TaskScores(
        name=domain.name, held_out=len(domain.held_out), before=before, after=after, trained=bool(domain.new)
    )
