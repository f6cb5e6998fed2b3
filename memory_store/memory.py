"""A model's memory in SQL: teaching, searching, and the ordered log of changes that servers follow."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

import sqlalchemy as sa

from everlearn.core.entries import Entry
from everlearn.core.errors import NotFound
from everlearn.core.examples import TEACHINGS_PER_ID, Example, Kind, Row
from everlearn.core.phrases import Phrase
from everlearn.core.priority import yield_to_requests
from everlearn.core.wire.memory import StoredExample
from memory_store import audit, review, scope
from memory_store.database import MAX_ID, chunks, newest_first
from memory_store.examples import ROWS, find_or_insert, is_in_use, to_row
from memory_store.matching import ids_holding
from memory_store.models import (
    find_model,
    lock_or_create_model,
    log_memory_change,
    of_model,
)
from memory_store.overruling import completed, overruled, with_rivals
from memory_store.records import Model, from_row
from memory_store.tables import examples, exemplars, memory_changes, models, task_examples, tasks
from memory_store.versions import tasks_in_use


@dataclass(frozen=True)
class Search:
    """The filters of a search. None matches everything."""

    model: str | None = None
    words: str | None = None
    label: str | None = None
    taught: bool | None = None
    ids: Sequence[int] | None = None


@dataclass(frozen=True)
class Update:
    """Brings a copy of the memory to `revision`: drop the `changed` ids, or all if None, and add `rows`."""

    revision: int
    changed: list[int] | None
    rows: list[Row[Example]]


def teach(
    connection: sa.Connection, name: str, kind: Kind, entries: Sequence[Entry]
) -> tuple[list[int], int]:
    """Adds rows to the memory, or marks stored ones as taught. Returns their ids, and the new revision."""
    model = lock_or_create_model(connection, name, kind)
    taught = find_or_insert(connection, model.id, entries)
    # One count across all writes, so that the later of two rows for one text wins, in one request too.
    last = sa.select(sa.func.max(examples.c.taught_at)).where(examples.c.model_id == model.id)
    newest_id = connection.scalar(sa.select(sa.func.max(examples.c.id))) or 0
    first = max(connection.scalar(last) or 0, newest_id * TEACHINGS_PER_ID) + 1  # see `Row.recency`
    marking = sa.update(examples).where(examples.c.id == sa.bindparam("row_id")).values(held_out=False)
    connection.execute(
        marking, [{"row_id": row_id, "taught_at": order} for order, row_id in enumerate(taught, first)]
    )
    review.delete(connection, review.ids_holding(connection, model, [entry.text for entry in entries]))
    audit.record(connection, "teach", name, ids=taught)
    return taught, log_memory_change(connection, model, with_rivals(connection, model.id, taught))


def get_example(connection: sa.Connection, example_id: int) -> StoredExample:
    is_wanted = (examples.c.id == min(example_id, MAX_ID)) & scope.has_id(examples.c.model_id)
    found = _stored(connection, _LISTING.where(is_wanted))
    if not found:
        raise NotFound(f"there is no example {example_id}")
    return found[0]


def search(connection: sa.Connection, wanted: Search, before: int | None, limit: int) -> list[StoredExample]:
    """Finds a page of stored rows, newest first."""
    among = of_model(connection, examples.c.model_id, wanted.model)
    if before is not None:
        among &= examples.c.id < before
    if wanted.label is not None:
        among &= sa.false() if "\0" in wanted.label else examples.c.label == wanted.label
    if wanted.taught is not None:
        among &= _IS_TAUGHT if wanted.taught else ~_IS_TAUGHT
    if wanted.ids is not None:
        among &= examples.c.id.in_(nlargest(limit, (one for one in wanted.ids if one < (before or MAX_ID))))
    if wanted.words:
        among = examples.c.id.in_(ids_holding(connection, Phrase(wanted.words, in_words=True), among, limit))
    return _stored(connection, newest_first(_LISTING.where(among), examples.c.id, None, limit))


def update_since(connection: sa.Connection, model: Model, version: int, revision: int | None) -> Update:
    """Works out what a copy of a version's memory at `revision` lacks. None is an empty copy."""
    current = (find_model(connection, model.id) or model).memory_revision
    query = memory_query(model, version)
    if revision is not None:
        log = sa.select(memory_changes.c.example_id).where(memory_changes.c.model_id == model.id)
        changed = set(connection.scalars(log.where(memory_changes.c.revision > revision)))
        if None not in changed:
            ids = sorted(changed)
            rows: list[Row[Example]] = []
            for chunk in chunks(ids):
                part = connection.execute(query.where(examples.c.id.in_(chunk)))
                rows += (to_row(model.kind, *row) for row in part)
            return Update(current, ids, in_use(connection, model, version, rows))
    rows = [to_row(model.kind, *row) for row in yield_to_requests(connection.execute(query))]
    return Update(current, None, in_use(connection, model, version, rows))


def in_use(
    connection: sa.Connection, model: Model, version: int, rows: list[Row[Example]]
) -> list[Row[Example]]:
    """Leaves out those of a version's rows that another of them overrules."""
    out = overruled(connection, model.kind, rows, set(connection.scalars(tasks_in_use(model.id, version))))
    whole = completed(model.kind, rows, out)
    return [whole.get(row.id, row) for row in rows if row.id not in out]


_IS_TAUGHT = examples.c.taught_at.is_not(None)
_LISTING = sa.select(examples, models.c.name.label("model"), _IS_TAUGHT.label("taught")).join(models)


def memory_query(model: Model, version: int) -> sa.Select[*tuple[Any, ...]]:
    """Selects the taught rows, and the version's exemplars that are still in use."""
    is_exemplar = sa.exists().where(exemplars.c.example_id == examples.c.id, exemplars.c.version == version)
    is_in_memory = _IS_TAUGHT | (is_exemplar & is_in_use(model.id, version))
    return ROWS.where(examples.c.model_id == model.id, is_in_memory).order_by(examples.c.id)


def _stored(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> list[StoredExample]:
    rows = connection.execute(query).all()
    names: dict[int, dict[str, None]] = {row.id: {} for row in rows}
    links = sa.select(task_examples.c.example_id, tasks.c.name).join(tasks).order_by(tasks.c.id)
    for example_id, name in connection.execute(links.where(task_examples.c.example_id.in_(list(names)))):
        names[example_id][name] = None
    later: dict[int, int] = {}
    for model in filter(None, [find_model(connection, one) for one in {row.model_id for row in rows}]):
        later |= _overruled_among(connection, model, [row.id for row in rows if row.model_id == model.id])
    return [
        from_row(
            StoredExample,
            row,
            example=json.loads(row.content),
            tasks=list(names[row.id]),
            replaced_by=later.get(row.id),
        )
        for row in rows
    ]


def _overruled_among(connection: sa.Connection, model: Model, ids: list[int]) -> dict[int, int]:
    query = memory_query(model, model.live_version)
    rows = [
        to_row(model.kind, *row)
        for chunk in chunks(sorted(with_rivals(connection, model.id, ids)))
        for row in connection.execute(query.where(examples.c.id.in_(chunk)))
    ]
    task_ids = set(connection.scalars(tasks_in_use(model.id, model.live_version)))
    return overruled(connection, model.kind, rows, task_ids)
