"""The path that every kind of task takes: gather its rows, train, score, judge, and store the files."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import torch

from everlearn.core.errors import Outage
from everlearn.core.reports import Progress, Report
from everlearn.core.settings import Settings
from everlearn.core.stored_files import StoredFiles
from everlearn.core.wire.tasks import Mode
from everlearn.kinds import KINDS
from learner.assessment import assess
from learner.domains import read_rows
from learner.kinds import LEARNERS
from learner.training import TrainingInput
from memory_store import versions
from memory_store.artifacts.claims import own_token
from memory_store.cases import list_cases
from memory_store.memory import update_since
from memory_store.models import get_model
from memory_store.overruling import as_taught
from memory_store.queue import Candidate
from memory_store.records import Task
from memory_store.store import Store
from memory_store.vectors import VectorCache

_SUSPECTS_LISTED = 200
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
        parent = versions.find_version(connection, model.id, model.live_version)
        ancestry = versions.ancestry(connection, model.id, model.live_version)
        memory = update_since(connection, model, model.live_version, None).rows
        taught = [row for row in memory if row.taught_at]
        # The parent filled these in from its own rows, which this task may replace.
        unfilled = as_taught(connection, model)
        rows = read_rows(connection, model, task, [unfilled.get(row.id, row) for row in taught])
        cases = list_cases(connection, model)
        edits = spec.edits_since(connection, model.id, model.live_version)
        token = own_token(connection)

    options = KINDS[task.kind].effective_options(task.options, parent.options if parent else {}, settings)
    builds_on_parent = parent and task.mode is not Mode.RETRAIN
    files = None
    if parent and builds_on_parent:
        contents = _retry_on_outage(partial(store.artifacts.get, task.model_id, parent.files), on_progress)
        files = StoredFiles(parent.files, lambda name, _: contents[name])

    torch.manual_seed(options.seed)
    vectors = VectorCache(store.database, lambda done: on_progress(Progress(stage="encoding", fraction=done)))
    domains, memory = rows.domains, memory if builds_on_parent else taught
    inputs = TrainingInput(
        domains,
        options,
        files,
        memory,
        vectors,
        device,
        on_progress,
        cases,
        edits,
        rows.overruled_uploads,
        unfilled | rows.completed,
        settings,
    )
    result = spec.learn(inputs)
    audit = replace(result.audit, reasons=[*rows.reasons, *result.audit.reasons])
    if task.mode is Mode.RETRAIN:
        # Its rows were accepted when they came, and the method's `before` is the bare backbone's.
        result, audit = replace(result, before=None), replace(audit, reasons=[])
    result = replace(result, audit=audit)

    scores, verdict = assess(spec, inputs, result, ancestry, settings.gate_margin)
    on_progress(Progress(stage="publishing", fraction=1.0))
    # Most of a version is its parent's backbone, which is stored already.
    checksums = (
        {name: files.checksums[name] for name in files if files[name] is result.files.get(name)}
        if files
        else {}
    )
    changed = {name: content for name, content in result.files.items() if name not in checksums}
    checksums |= _retry_on_outage(partial(store.artifacts.put, task.model_id, changed, token), on_progress)
    report = Report(
        tasks=scores,
        training=result.training,
        notes=[*result.notes, *rows.notes, *audit.notes],
        seconds=round(time.monotonic() - started, 1),
        gate=verdict,
        suspects=list(audit.suspects[:_SUSPECTS_LISTED]),
        twin_labels=list(audit.twin_labels[:_SUSPECTS_LISTED]),
    )
    return Candidate(
        parent=parent.number if parent else 0,
        task_ids=rows.task_ids,
        options=options.model_dump(),
        files=checksums,
        exemplars=rows.with_overruled(result.exemplars),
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
