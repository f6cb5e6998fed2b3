"""Where stored rows answer the same query, only one is in use: the last taught, or else the last uploaded.

Nothing is marked in SQL. So a rollback, or deleting the later row, brings the earlier one back.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from everlearn.core.examples import Example, Kind, Row
from everlearn.core.priority import yield_to_requests
from everlearn.kinds import KINDS
from memory_store.database import chunks
from memory_store.examples import ROWS, to_row
from memory_store.records import Model
from memory_store.tables import examples, task_examples


def overruled(
    connection: sa.Connection, kind: Kind, rows: Iterable[Row[Example]], task_ids: Collection[int]
) -> dict[int, int]:
    """Maps the id of each row that is out of use to that of the row which takes its place.

    `task_ids` are the tasks in use, and `rows` must be distinct. A query's rows are listed latest first.
    """
    if not KINDS[kind].has_one_answer:
        return {}
    first: dict[Hashable, Row[Example]] = {}
    rivals = defaultdict(list)
    for row in yield_to_requests(rows):
        earlier = first.setdefault(row.example.query, row)
        if earlier is not row:
            rivals[earlier].append(row)
    groups = [[one, *others] for one, others in rivals.items()]
    places = _last_places(connection, [row.id for group in groups for row in group], task_ids)
    found: dict[int, int] = {}
    for group in groups:
        group.sort(key=lambda row: (row.taught_at or 0, places.get(row.id, (0, 0)), row.id), reverse=True)
        found |= {row.id: group[0].id for row in group[1:]}
    return found


def completed(kind: Kind, rows: Iterable[Row[Example]], later: Mapping[int, int]) -> dict[int, Row[Example]]:
    """Gives the rows that take others' places, by id, with what only those others say filled in."""
    involved = {*later, *later.values()}
    by_id = {row.id: row for row in rows if row.id in involved}
    for one, last_id in later.items():  # in the order of `overruled`, so the latest that says it counts
        last = by_id[last_id]
        by_id[last.id] = replace(last, example=KINDS[kind].completed(last.example, by_id[one].example))
    return {one: by_id[one] for one in later.values()}


def as_taught(connection: sa.Connection, model: Model) -> dict[int, Row[Example]]:
    """Reads the taught rows by id, with nothing filled in from the rows that they overrule."""
    query = ROWS.where(examples.c.model_id == model.id, examples.c.taught_at.is_not(None))
    return {row.id: to_row(model.kind, *row) for row in connection.execute(query)}


def with_rivals(connection: sa.Connection, model_id: int, ids: Iterable[int]) -> set[int]:
    """Adds the rows that may answer the same queries, since a change to one can put another in or out."""
    found = set(ids)
    own = examples.c.model_id == model_id
    for chunk in chunks(sorted(found)):
        hashes = connection.scalars(sa.select(examples.c.text_hash).where(examples.c.id.in_(chunk))).all()
        found.update(
            connection.scalars(sa.select(examples.c.id).where(own, examples.c.text_hash.in_(hashes)))
        )
    return found


def may_have_rivals(model_id: int) -> sa.ColumnElement[bool]:
    """Makes a condition on `examples`: another row of the model has the same hash of its text."""
    others = examples.alias()
    hashes = sa.select(others.c.text_hash).where(others.c.model_id == model_id).group_by(others.c.text_hash)
    return examples.c.text_hash.in_(hashes.having(sa.func.count() > 1))


def _last_places(
    connection: sa.Connection, ids: Sequence[int], task_ids: Collection[int]
) -> dict[int, tuple[int, int]]:
    """Finds the last task in use that brought each row, and the row's position in it."""
    places: dict[int, tuple[int, int]] = {}
    for chunk in chunks(ids):
        links = sa.select(task_examples).where(task_examples.c.example_id.in_(chunk))
        for link in connection.execute(links.order_by(task_examples.c.task_id)):
            if link.task_id in task_ids:
                places[link.example_id] = link.task_id, link.position or 0
    return places
