"""Reads the rows of a task's version, and says which earlier rows the task takes out of use."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from everlearn.core.errors import Conflict, excerpt, excerpts
from everlearn.core.examples import Example, Row
from everlearn.core.reports import cite
from everlearn.core.wire.tasks import Mode
from learner.training import Domain
from memory_store import examples, versions
from memory_store.database import Connection
from memory_store.overruling import completed, overruled
from memory_store.records import Exemplar, Model, Task
from memory_store.references import dropped_ids
from memory_store.tasks import check_backbone

_OVERRULINGS_LISTED, _LABELS_LISTED = 10, 8
_MIN_RELABELLED = 10


@dataclass(frozen=True)
class TaskRows:
    """The rows that a task's version has."""

    domains: list[Domain[Any]]  # without the rows that are overruled
    task_ids: list[int]
    overruled_uploads: list[Row[Example]]
    completed: dict[int, Row[Example]]  # those that take others' places, with what only the others say
    notes: list[str]
    reasons: list[str]  # to reject a task that throws most of a domain away
    _waiting: list[tuple[Exemplar, Row[Example]]]  # each overruled row, and the row that takes its place

    def with_overruled(self, exemplars: Sequence[Exemplar]) -> list[Exemplar]:
        """Keeps each overruled row behind the one that takes its place, so that it can come back."""
        kept = {exemplar.example_id for exemplar in exemplars}
        return [*exemplars, *(one for one, later in self._waiting if later.taught_at or later.id in kept)]


def read_rows(connection: Connection, model: Model, task: Task, taught: list[Row[Example]]) -> TaskRows:
    """Of the older rows this reads only the exemplars and the held-out ones, so that the cost is bounded."""
    tasks_by_name = versions.domains_in_use(connection, model.id, model.live_version)
    notes: list[str] = []
    reasons: list[str] = []
    if task.mode is Mode.RETRAIN:
        new_tasks, remembered = tasks_by_name, {}
    else:
        check_backbone(connection, model, task.options)
        new_tasks = {task.name: [task.id]}
        remembered = examples.remembered_rows(connection, model, model.live_version)
        if task.mode is Mode.REPLACE:
            sides = tasks_by_name.get(task.name, []), [task.id]
            old, new = (examples.count_by_label(connection, ids) for ids in sides)
            notes, reasons = _replacement(task.name, old, new)
            remembered[task.name], tasks_by_name[task.name] = [], []
        tasks_by_name.setdefault(task.name, []).append(task.id)
    domains = [
        Domain(
            name=name,
            size=examples.count_training_rows(connection, task_ids),
            new=examples.training_rows(connection, task.kind, new_tasks.get(name, [])),
            remembered=remembered.get(name, []),
            held_out=examples.held_out_rows(connection, task.kind, task_ids),
            newly_held_out=examples.held_out_rows(connection, task.kind, new_tasks.get(name, []), limit=None),
        )
        for name, task_ids in tasks_by_name.items()
    ]
    task_ids = [task_id for ids in tasks_by_name.values() for task_id in ids]
    rows = {row.id: row for domain in domains for row in domain.rows} | {row.id: row for row in taught}
    later = overruled(connection, task.kind, rows.values(), set(task_ids))
    uploaded = {row.id for domain in domains for row in domain.uploaded}
    pairs = [(rows[one], rows[other]) for one, other in later.items() if {one, other} & uploaded]
    dropped = dropped_ids(connection, model, model.live_version) if task.mode is Mode.RETRAIN else ()
    in_use = [domain.without({*later, *dropped}) for domain in domains]
    if not any(domain.new for domain in in_use):
        raise Conflict(
            "no row is left to train on: each was deleted, retired, overruled by a taught example, "
            "or is held out for scoring"
        )
    return TaskRows(
        in_use,
        task_ids,
        [row for row, _ in pairs if row.id in uploaded],
        completed(task.kind, rows.values(), later),
        [*notes, *_overruling_notes(pairs, uploaded)],
        [*reasons, *_relabellings(domains, pairs)],
        [(one, rows[later[one.example_id]]) for domain in domains for one in _overruled_of(domain, later)],
    )


def _overruled_of(domain: Domain[Example], later: dict[int, int]) -> list[Exemplar]:
    priorities = {row.id: 0.0 for row in domain.uploaded} | {row.id: one for row, one in domain.remembered}
    return [Exemplar(row_id, domain.name, one) for row_id, one in priorities.items() if row_id in later]


def _overruling_notes(pairs: list[tuple[Row[Example], Row[Example]]], uploaded: set[int]) -> Iterator[str]:
    """Tells of the rows that another row for the same text takes out of use, unless their labels agree."""
    changed = [
        (old, new) for old, new in pairs if not old.example.label or old.example.label != new.example.label
    ]
    if len(changed) > _OVERRULINGS_LISTED:
        yield f"{len(changed)} rows are out of use, since a later or a taught row has the same text"
    for old, new in changed[:_OVERRULINGS_LISTED]:
        now, then = (excerpt(row.example.label) if row.example.label else None for row in (new, old))
        if new.taught_at:
            yield f"{cite(old.id)} is not used, since example {new.id} was taught {now or 'for that text'}"
        elif {
            old.id,
            new.id,
        } <= uploaded:  # with exchanged columns the labels are texts, which no report keeps
            yield f"{cite(old.id)} is out of use, since the later {cite(new.id)} has the same text"
        elif now:
            yield f"{cite(new.id)} is now {now}: the earlier row, with {then}, is out of use"
        else:
            yield f"{cite(new.id)} takes an earlier row for the same text out of use"


def _relabellings(
    domains: list[Domain[Example]], pairs: list[tuple[Row[Example], Row[Example]]]
) -> Iterator[str]:
    """Giving most of a domain's texts other labels throws it away as surely as replacing it does."""
    later = {
        old.id: new.id for old, new in pairs if old.example.label != new.example.label and not new.taught_at
    }
    for domain in domains:
        new_ids = sorted(later[row.id] for row, _ in domain.remembered if row.id in later)
        if len(new_ids) >= _MIN_RELABELLED and 2 * len(new_ids) > len(domain.remembered):
            yield (
                f"it gives {len(new_ids)} of the {len(domain.remembered)} texts of {domain.name!r} another "
                f"label: check {cite(*new_ids)}"
            )


def _replacement(
    name: str, old: Counter[str | None], new: Counter[str | None]
) -> tuple[list[str], list[str]]:
    """Gives a note of what a replacement drops, or a reason to reject it if that is most of the domain."""
    lost = [label for label, _ in old.most_common() if label and label not in new]
    change = f"it replaces the {old.total()} rows of {name!r} by {new.total()}"
    if lost:
        change += f", which lack the labels {excerpts(lost, _LABELS_LISTED)}"
    if 2 * new.total() < old.total() or 2 * sum(old[label] for label in lost) > old.total():
        return [], [f"{change}: check that this is the whole file, or upload it without `replace` to add it"]
    return [change] if old else [], []
