"""Stored rows, and which of them a version uses."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from everlearn.core.entries import Entry
from everlearn.core.examples import Example, Kind, Row
from everlearn.core.priority import yield_to_requests
from everlearn.core.wire.tasks import UNFINISHED
from everlearn.kinds import KINDS
from memory_store.database import chunks, upsert
from memory_store.holdout import MAX_HELD_OUT
from memory_store.records import Exemplar, Model
from memory_store.tables import examples, exemplars, task_examples, tasks
from memory_store.versions import tasks_in_use

# What `to_row` takes.
ROWS = sa.select(examples.c.id, examples.c.content, examples.c.taught_at, examples.c.held_out)


def store_rows(
    connection: sa.Connection, model: Model, task_id: int, entries: Sequence[Entry], held_out: Collection[str]
) -> int:
    """Gives the task these rows. Returns how many of them the model already uses, or is about to."""
    added = insert_rows(connection, model.id, entries, held_out)
    stored = [entry.digest for entry in entries if entry.digest not in added]
    found = ids_by_digest(connection, model.id, stored)
    duplicates = _count_in_use(connection, model, list(found.values())) if found else 0
    ids = added | found
    links = [
        {"task_id": task_id, "example_id": ids[entry.digest], "position": entry.position, "line": entry.line}
        for entry in entries
    ]
    connection.execute(sa.insert(task_examples), links)
    return duplicates


def find_or_insert(
    connection: sa.Connection, model_id: int, entries: Sequence[Entry], hold_out: bool = False
) -> list[int]:
    """Returns each entry's id, storing it first if it is new. `hold_out` applies to the new ones."""
    ids = ids_by_digest(connection, model_id, [entry.digest for entry in entries])
    unseen = {entry.digest: entry for entry in entries if entry.digest not in ids}
    ids |= insert_rows(connection, model_id, list(unseen.values()), unseen if hold_out else ())
    return [ids[entry.digest] for entry in entries]


def insert_rows(
    connection: sa.Connection, model_id: int, entries: Sequence[Entry], held_out: Collection[str] = ()
) -> dict[str, int]:
    """Stores the entries that the model did not hold, and returns their ids by digest."""
    statement = (
        upsert(connection, examples).on_conflict_do_nothing().returning(examples.c.digest, examples.c.id)
    )
    ids: dict[str, int] = {}
    for chunk in chunks(entries):
        rows = [{"model_id": model_id, "held_out": one.digest in held_out, **one.columns()} for one in chunk]
        ids.update(connection.execute(statement, rows).all())
    return ids


def ids_by_digest(connection: sa.Connection, model_id: int, digests: Sequence[str]) -> dict[str, int]:
    query = sa.select(examples.c.digest, examples.c.id).where(examples.c.model_id == model_id)
    ids: dict[str, int] = {}
    for chunk in chunks(digests):
        ids.update(connection.execute(query.where(examples.c.digest.in_(chunk))).all())
    return ids


def training_rows(connection: sa.Connection, kind: Kind, task_ids: Sequence[int]) -> list[Row[Example]]:
    query = _of_tasks(task_ids).where(~examples.c.held_out).order_by(examples.c.id)
    return [to_row(kind, *found) for found in connection.execute(query)]


def count_training_rows(connection: sa.Connection, task_ids: Sequence[int]) -> int:
    query = _of_tasks(task_ids).where(~examples.c.held_out).with_only_columns(sa.func.count(examples.c.id))
    return connection.execute(query).scalar_one()


def count_by_label(connection: sa.Connection, task_ids: Sequence[int]) -> Counter[str | None]:
    query = _of_tasks(task_ids).with_only_columns(examples.c.label, sa.func.count(examples.c.id))
    return Counter(dict(connection.execute(query.group_by(examples.c.label)).all()))


def held_out_rows(
    connection: sa.Connection, kind: Kind, task_ids: Sequence[int], limit: int | None = MAX_HELD_OUT
) -> list[Row[Example]]:
    query = _of_tasks(task_ids).where(examples.c.held_out).order_by(examples.c.digest).limit(limit)
    return [to_row(kind, *found) for found in connection.execute(query)]


def remembered_rows(
    connection: sa.Connection, model: Model, version: int
) -> dict[str, list[tuple[Row[Example], float]]]:
    """Reads a version's exemplars that are still in use, with their priorities: by domain, best first."""
    query = (
        ROWS.add_columns(exemplars.c.domain, exemplars.c.priority)
        .join_from(exemplars, examples)
        .where(exemplars.c.model_id == model.id, exemplars.c.version == version)
        .where(is_in_use(model.id, version))
        .order_by(exemplars.c.position)
    )
    by_domain = defaultdict(list)
    for *row, domain, priority in yield_to_requests(connection.execute(query)):
        by_domain[domain].append((to_row(model.kind, *row), priority))
    return dict(by_domain)


def record_exemplars(
    connection: sa.Connection, model_id: int, version: int, chosen: Sequence[Exemplar]
) -> None:
    """Stores a version's exemplars, except rows that were deleted while it was being trained."""
    for chunk in chunks(list(enumerate(chosen))):
        wanted = [exemplar.example_id for _, exemplar in chunk]
        left = set(connection.scalars(sa.select(examples.c.id).where(examples.c.id.in_(wanted))))
        rows = [
            {"model_id": model_id, "version": version, "position": position, **exemplar._asdict()}
            for position, exemplar in chunk
            if exemplar.example_id in left
        ]
        if rows:
            connection.execute(sa.insert(exemplars), rows)


def is_in_use(model_id: int, version: int) -> sa.Exists:
    """Makes a condition on `examples`: one of the version's tasks brought the row."""
    in_use = task_examples.c.task_id.in_(tasks_in_use(model_id, version))
    return sa.exists().where(task_examples.c.example_id == examples.c.id, in_use)


def to_row(kind: Kind, example_id: int, content: str, taught_at: int | None, held_out: bool) -> Row[Example]:
    return Row(example_id, KINDS[kind].example.from_json(json.loads(content)), taught_at, held_out)


def _of_tasks(task_ids: Sequence[int]) -> sa.Select[int, str, int | None, bool]:
    brought = sa.select(task_examples.c.example_id).where(task_examples.c.task_id.in_(task_ids))
    return ROWS.where(examples.c.id.in_(brought))


def _count_in_use(connection: sa.Connection, model: Model, ids: Sequence[int]) -> int:
    """Counts the rows that a live or waiting task has. A join would make PostgreSQL read every link."""
    waiting = sa.select(tasks.c.id).where(tasks.c.model_id == model.id, tasks.c.status.in_(UNFINISHED))
    holders = {*connection.scalars(waiting), *connection.scalars(tasks_in_use(model.id, model.live_version))}
    count = 0
    for chunk in chunks(ids):
        links = connection.execute(sa.select(task_examples).where(task_examples.c.example_id.in_(chunk)))
        count += len({link.example_id for link in links if link.task_id in holders})
    return count
