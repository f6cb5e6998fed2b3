"""What only a classifier has in the store: its labels, and the labelling of the review queue.

Weights never change, so after a label is renamed they are read through a log of the renamings.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from everlearn.classification.example import ClassificationExample
from everlearn.core.entries import Entry
from everlearn.core.errors import InvalidInput, NotFound, unknown
from everlearn.core.examples import Kind
from memory_store import audit, review, review_undo, traffic
from memory_store.examples import ids_by_digest, to_row
from memory_store.memory import in_use, memory_query, teach
from memory_store.models import get_model, log_memory_change
from memory_store.overruling import may_have_rivals
from memory_store.queue import restart_running
from memory_store.records import Model
from memory_store.tables import examples, exemplars, label_changes, models, task_examples


def labels_in_memory(connection: sa.Connection, model: Model) -> list[str]:
    """Lists the labels that the live version can give."""
    if model.kind is not Kind.CLASSIFICATION:
        return []
    query = memory_query(model, model.live_version).order_by(None)
    contested = may_have_rivals(model.id)
    labels = set(connection.scalars(query.where(~contested).with_only_columns(examples.c.label).distinct()))
    rows = [to_row(model.kind, *row) for row in connection.execute(query.where(contested))]
    labels.update(row.example.label for row in in_use(connection, model, model.live_version, rows))
    return sorted(labels)


def label_requests(connection: sa.Connection, ids: Sequence[int], label: str) -> tuple[str, list[int], int]:
    """Moves requests from the review queue to the memory. Returns their model, new ids and the revision."""
    items = review.take(connection, ids, "label", label=label)
    name, *others = {item.model for item in items}
    if others:
        raise InvalidInput("these requests were sent to several models; label one model's at a time")
    if items[0].kind is not Kind.CLASSIFICATION:
        raise InvalidInput(f"{name!r} has no labels; teach these questions' answers with POST /memory")
    entries = [Entry.of(ClassificationExample(item.request.text, label)) for item in items]
    return name, *teach(connection, name, Kind.CLASSIFICATION, entries)


def rename_label(connection: sa.Connection, name: str, old: str, new: str) -> None:
    """Renames a label in every stored row. If `new` is in use already, this merges the two."""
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
    stored = (ClassificationExample.from_json(json.loads(row.content)) for row in rows)
    entries = [Entry.of(replace(example, label=new)) for example in stored]
    twins = ids_by_digest(connection, model.id, [entry.digest for entry in entries])
    changes = []
    for row, entry in zip(rows, entries, strict=True):
        if entry.digest in twins:
            _merge_rows(connection, row, twins[entry.digest])
        else:
            changes.append({"row_id": row.id, **entry.columns()})
    if changes:
        connection.execute(sa.update(examples).where(examples.c.id == sa.bindparam("row_id")), changes)

    last_version = sa.select(models.c.last_version).where(models.c.id == model.id).scalar_subquery()
    connection.execute(
        sa.insert(label_changes).values(model_id=model.id, last_version=last_version, old=old, new=new)
    )
    restart_running(connection, model.id)
    _rename_suggestions(connection, model, old, new)
    traffic.rename_label(connection, model.id, old, new)
    review_undo.drop_all(connection, model.id)  # their suggestions have the old name
    log_memory_change(connection, model, [None])
    action = "merge_label" if new in labels else "rename_label"
    audit.record(connection, action, name, old=old, new=new, rows=len(rows))


def renamings_since(connection: sa.Connection, model_id: int, version: int) -> list[tuple[str, str]]:
    """Lists the renamings made after a version was trained, oldest first."""
    query = sa.select(label_changes.c.old, label_changes.c.new).order_by(label_changes.c.id)
    later = query.where(label_changes.c.model_id == model_id, label_changes.c.last_version >= version)
    return [(old, new) for old, new in connection.execute(later)]


def _rename_suggestions(connection: sa.Connection, locked: Model, old: str, new: str) -> None:
    """Renames the label in the review queue, where taking a suggestion would bring the old one back."""
    renamed = {}
    for item in review.waiting(connection, locked.name):
        scores = dict(item.request.scores)
        if old in scores:
            scores[new] = scores.pop(old) + scores.get(new, 0)
            renamed[item.id] = replace(item.request, scores=scores)
    review.rewrite(connection, renamed)


def _merge_rows(connection: sa.Connection, row: sa.Row[tuple[object, ...]], twin_id: int) -> None:
    """Makes one row of the same text under both labels, which takes the places of both."""
    for owner in (task_examples.c.task_id, exemplars.c.version):
        example_id = owner.table.c.example_id
        twins_owners = connection.scalars(sa.select(owner).where(example_id == twin_id)).all()
        moving = sa.update(owner.table).where(example_id == row.id, owner.not_in(twins_owners))
        connection.execute(moving.values(example_id=twin_id))
    is_twin_later = examples.c.taught_at > (row.taught_at or 0)
    merged = {
        "held_out": examples.c.held_out & sa.literal(row.held_out),
        "must_pass": examples.c.must_pass | sa.literal(row.must_pass),
        "taught_at": sa.case((is_twin_later, examples.c.taught_at), else_=row.taught_at),
    }
    connection.execute(sa.update(examples).where(examples.c.id == twin_id).values(merged))
    connection.execute(sa.delete(examples).where(examples.c.id == row.id))
