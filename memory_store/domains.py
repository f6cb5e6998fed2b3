"""What each of a model's domains holds, and what a replacement would drop from one."""

import json
from collections import Counter

import sqlalchemy as sa

from everlearn.core.entries import Upload
from everlearn.core.errors import InvalidInput
from everlearn.core.reports import Replacement
from everlearn.core.wire.models import Domain
from memory_store.examples import count_by_label
from memory_store.models import find_model
from memory_store.records import Model
from memory_store.tables import examples, task_examples
from memory_store.tasks import name_to_replace
from memory_store.versions import domains_in_use

_EXAMPLES_SHOWN, _LABELS_SHOWN = 5, 100


def list_domains(connection: sa.Connection, model: Model) -> list[Domain]:
    """Counts the rows of each domain in the live version, oldest domain first."""
    found = []
    for name, task_ids in domains_in_use(connection, model.id, model.live_version).items():
        counts = count_by_label(connection, task_ids)
        labels = {label: count for label, count in counts.most_common() if label is not None}
        found.append(Domain(name=name, rows=counts.total(), labels=labels, tasks=task_ids))
    return found


def replacement(connection: sa.Connection, model_name: str, name: str, upload: Upload) -> Replacement | None:
    """Compares an upload with the live rows of the domain that it would replace, if there is one."""
    if (model := find_model(connection, model_name)) is None:
        return None
    try:
        name = name_to_replace(connection, model, name)
    except InvalidInput:
        return None
    task_ids = domains_in_use(connection, model.id, model.live_version).get(name, [])
    brought = sa.select(task_examples.c.example_id).where(task_examples.c.task_id.in_(task_ids))
    stored = sa.select(examples.c.id, examples.c.digest, examples.c.label).where(examples.c.id.in_(brought))
    rows = connection.execute(stored.order_by(examples.c.id)).all()
    digests = {entry.digest for entry in upload.entries}
    labels = {None, *(entry.label for entry in upload.entries)}
    dropped = [row.id for row in rows if row.digest not in digests]
    lost = Counter(row.label for row in rows if row.label not in labels)
    shown = sa.select(examples.c.content).where(examples.c.id.in_(dropped[:_EXAMPLES_SHOWN]))
    return Replacement(
        name=name,
        rows=len(rows),
        dropped=len(dropped),
        examples=list(map(json.loads, connection.scalars(shown.order_by(examples.c.id)))),
        labels=dict(lost.most_common(_LABELS_SHOWN)),
    )
