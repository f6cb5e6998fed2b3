"""Renames a label in every stored row. Weights never change, so they are read through a log of these."""

import json

import sqlalchemy as sa

from everlearn.classification.example import ClassificationExample
from everlearn.core.errors import InvalidInput, NotFound, unknown
from everlearn.core.examples import Kind
from everlearn.ingest.upload import Entry
from memory_store import audit, review
from memory_store.examples import ids_by_digest
from memory_store.models import get_model, log_memory_change
from memory_store.queue import restart_running
from memory_store.tables import examples, exemplars, label_changes, models, task_examples


def rename_label(connection: sa.Connection, name: str, old: str, new: str) -> None:
    """If `new` is in use already, this merges the two."""
    model = get_model(connection, name, lock=True)
    if model.kind is not Kind.CLASSIFICATION:
        raise InvalidInput(f"{name!r} is a {model.kind} model, and has no labels")
    own = examples.c.model_id == model.id
    labels = connection.scalars(sa.select(examples.c.label).where(own).distinct()).all()
    if old not in labels:
        raise NotFound(unknown("label", old, labels))
    if old == new:
        return
    rows = connection.execute(sa.select(examples).where(own, examples.c.label == old)).all()
    entries = [Entry.of(ClassificationExample(json.loads(row.content)["text"], new)) for row in rows]
    twins = ids_by_digest(connection, model.id, [entry.digest for entry in entries])
    changes = []
    for row, entry in zip(rows, entries, strict=True):
        if entry.digest in twins:
            _fold_into(connection, row, twins[entry.digest])
        else:
            changes.append({"row_id": row.id, **entry._asdict()})
    if changes:
        connection.execute(sa.update(examples).where(examples.c.id == sa.bindparam("row_id")), changes)

    last_version = sa.select(models.c.last_version).where(models.c.id == model.id).scalar_subquery()
    connection.execute(
        sa.insert(label_changes).values(model_id=model.id, last_version=last_version, old=old, new=new)
    )
    restart_running(connection, model.id)
    review.rename_suggestions(connection, model, old, new)
    log_memory_change(connection, model, [None])
    audit.record(
        connection, "merge_label" if new in labels else "rename_label", name, old=old, new=new, rows=len(rows)
    )


def renamings_since(connection: sa.Connection, model_id: int, version: int) -> list[tuple[str, str]]:
    """Those made after the version was trained, oldest first."""
    query = sa.select(label_changes.c.old, label_changes.c.new).order_by(label_changes.c.id)
    later = query.where(label_changes.c.model_id == model_id, label_changes.c.last_version >= version)
    return [(old, new) for old, new in connection.execute(later)]


def _fold_into(connection: sa.Connection, row: sa.Row[tuple[object, ...]], twin_id: int) -> None:
    """The same text under both labels becomes one row, with the places of both."""
    twins_tasks = sa.select(task_examples.c.task_id).where(task_examples.c.example_id == twin_id)
    moving = (task_examples.c.example_id == row.id) & task_examples.c.task_id.not_in(
        connection.scalars(twins_tasks).all()
    )
    connection.execute(sa.update(task_examples).where(moving).values(example_id=twin_id))
    twins_versions = connection.scalars(
        sa.select(exemplars.c.version).where(exemplars.c.example_id == twin_id)
    ).all()
    moving = (exemplars.c.example_id == row.id) & exemplars.c.version.not_in(twins_versions)
    connection.execute(sa.update(exemplars).where(moving).values(example_id=twin_id))
    connection.execute(
        sa.update(examples)
        .where(examples.c.id == twin_id)
        .values(
            held_out=examples.c.held_out & sa.literal(row.held_out),
            must_pass=examples.c.must_pass | sa.literal(row.must_pass),
            taught_at=sa.case(
                (examples.c.taught_at > (row.taught_at or 0), examples.c.taught_at), else_=row.taught_at
            ),
        )
    )
    connection.execute(sa.delete(examples).where(examples.c.id == row.id))
