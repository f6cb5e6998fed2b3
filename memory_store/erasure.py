"""Forgetting: finds all that holds a row, a text or a phrase, and deletes it in one transaction."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import NotFound
from everlearn.core.phrases import Phrase
from everlearn.core.text import folded
from everlearn.core.wire.memory import Erasure, TextCounts
from everlearn.kinds import KINDS
from memory_store import audit, evaluation_erasure, generation, purging, review, review_undo, scope, traffic
from memory_store.database import MAX_ID, Database, chunks, shared_now
from memory_store.matching import PhraseBesideLabels, contains, ids_holding
from memory_store.models import all_models, find_model, get_model, log_memory_change, update_model
from memory_store.overruling import with_rivals
from memory_store.records import Model
from memory_store.tables import (
    evaluation_rows,
    evaluations,
    examples,
    review_queue,
    tasks,
    versions,
    wordings,
)
from memory_store.tables import review_undo as undo_entries
from memory_store.task_notes import NoteErasure, notes_holding


@dataclass
class Wanted:
    """What to forget: a whole text, or with `is_phrase` all that holds it."""

    text: str
    is_phrase: bool
    model: str | None
    phrase: Phrase = field(init=False)
    # By model, the last id that has been searched and the ids found, so that no lock is held for long.
    _searched: dict[int, tuple[int, list[int]]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.phrase = Phrase(self.text)

    def models(self, connection: sa.Connection) -> list[Model]:
        return [get_model(connection, self.model)] if self.model else all_models(connection)

    def phrase_for(self, connection: sa.Connection, model: Model) -> Phrase:
        own = sa.select(examples.c.label).where(examples.c.model_id == model.id).distinct()
        return PhraseBesideLabels(self.text, filter(None, connection.scalars(own)))

    def row_ids(self, connection: sa.Connection, model: Model) -> list[int]:
        """Searches a model's rows. A second call reads only those that have been stored since."""
        after, found = self._searched.get(model.id, (0, []))
        own = examples.c.model_id == model.id
        last = connection.scalar(sa.select(sa.func.max(examples.c.id)).where(own)) or after
        among = own & (examples.c.id > after)
        if self.is_phrase:
            found = found + ids_holding(connection, self.phrase_for(connection, model), among)
        else:
            query = sa.select(examples.c.id).where(among, self._is_whole_text(connection, model, examples))
            found = found + list(connection.scalars(query))
        self._searched[model.id] = last, found
        return found

    def evaluation_row_ids(self, connection: sa.Connection, model: Model) -> list[int]:
        """Finds the rows of evaluations whose text or passage is this whole text."""
        is_wanted = evaluation_erasure.of_model(model.id) & self._is_whole_text(
            connection, model, evaluation_rows
        )
        return list(connection.scalars(sa.select(evaluation_rows.c.id).where(is_wanted)))

    def _is_whole_text(
        self, connection: sa.Connection, model: Model, table: sa.Table
    ) -> sa.ColumnElement[bool]:
        quoted = json.dumps(self.text, ensure_ascii=False)
        spec = KINDS[model.kind]
        passages = (f'"{name}": {quoted}' for name in (*spec.passage_fields, *spec.name_fields))
        in_content = (contains(connection, table.c.content, passage) for passage in passages)
        return sa.or_(table.c.text == folded(self.text), *in_content)


@dataclass(frozen=True)
class _Found:
    """All that is to be forgotten from one model."""

    model: Model
    rows: dict[int, dict[str, Any]]  # as they are stored, by id
    trained_on: set[int]
    is_in_weights: bool  # through these rows, or through those that the same words took earlier
    passages: int
    review_ids: list[int]
    notes: NoteErasure
    wordings: list[generation.WordingKey]
    evaluation_rows: list[int]


def preview(connection: sa.Connection, wanted: Wanted) -> Erasure:
    """Says what `forget` would delete."""
    found = [
        _find(connection, one, wanted.row_ids(connection, one), wanted) for one in wanted.models(connection)
    ]
    return _summary(found, dry_run=True)


def search_ahead(connection: sa.Connection, wanted: Wanted) -> None:
    """Does the long part of `forget` with no lock."""
    for model in wanted.models(connection):
        wanted.row_ids(connection, model)


def forget(connection: sa.Connection, wanted: Wanted, purge: bool, stage: bool) -> Erasure:
    """Deletes all that is wanted. `purge` also retrains the models whose weights may hold it."""
    # All are locked first, and in order, so that two such deletions can't wait for each other.
    locked = [find_model(connection, model.id, lock=True) for model in wanted.models(connection)]
    found = [_find(connection, one, wanted.row_ids(connection, one), wanted) for one in filter(None, locked)]
    for one in found:
        _delete(connection, one, wanted.phrase.short_hash)
    task_ids = [purging.purge(connection, one.model, stage) for one in found if purge and one.is_in_weights]
    return _summary(found, tasks=list(filter(None, task_ids)))


def forget_id(connection: sa.Connection, example_id: int) -> Erasure:
    is_wanted = (examples.c.id == min(example_id, MAX_ID)) & scope.has_id(examples.c.model_id)
    owner = connection.scalar(sa.select(examples.c.model_id).where(is_wanted))
    model = find_model(connection, owner, lock=True) if owner else None
    if model is None:
        raise NotFound(f"there is no example {example_id}")
    found = _find(connection, model, [example_id], None)
    _delete(connection, found, None)
    return _summary([found])


def vacuum(database: Database) -> None:
    """Clears out the dead rows of the tables that hold text."""
    database.vacuum(
        examples, review_queue, undo_entries, wordings, tasks, versions, evaluations, evaluation_rows
    )


def _find(connection: sa.Connection, model: Model, ids: Sequence[int], wanted: Wanted | None) -> _Found:
    query = sa.select(examples.c.id, examples.c.content, examples.c.text)
    stored = [
        row for chunk in chunks(ids) for row in connection.execute(query.where(examples.c.id.in_(chunk)))
    ]
    rows = {row.id: json.loads(row.content) for row in stored}
    texts = [row.text for row in stored] + ([wanted.text] if wanted else [])
    phrase = wanted.phrase_for(connection, model) if wanted and wanted.is_phrase else None
    spec = KINDS[model.kind]
    passages = {row[name] for row in rows.values() for name in spec.passage_fields if name in row}
    learned = [one for one, row in rows.items() if not spec.is_reference(spec.example.from_json(row))]
    trained_on = purging.trained_among(connection, model, learned)
    was_forgotten = bool(wanted and purging.holds_forgotten(connection, model, wanted.phrase.short_hash))
    evaluated = evaluation_erasure.rows_holding(connection, model.id, texts, phrase)
    evaluated |= evaluation_erasure.rows_answered_from(connection, model.id, rows.keys())
    evaluated |= generation.evaluation_rows_saying(connection, model, list(rows.values()))
    if wanted and not phrase:
        evaluated.update(wanted.evaluation_row_ids(connection, model))
    return _Found(
        model=model,
        rows=rows,
        trained_on=trained_on,
        is_in_weights=bool(trained_on) or was_forgotten,
        passages=sum(map(wanted.phrase.is_in, passages)) if wanted else 0,
        review_ids=review.ids_holding(connection, model, texts, phrase),
        notes=notes_holding(connection, model.id, phrase) if phrase else NoteErasure(0, []),
        wordings=generation.wordings_holding(connection, model, list(rows.values()), phrase),
        evaluation_rows=sorted(evaluated),
    )


def _delete(connection: sa.Connection, found: _Found, phrase_hash: int | None) -> None:
    """Deletes rows with their vectors and their places in tasks and versions, and all else that was found."""
    model, ids = found.model, sorted(found.rows)
    if found.trained_on:
        fingerprints = generation.fingerprints_of(model, [found.rows[one] for one in found.trained_on])
        purging.record_erasure(connection, model, phrase_hash, fingerprints)
    if ids:
        log_memory_change(connection, model, with_rivals(connection, model.id, ids))
    for chunk in chunks(ids):
        connection.execute(sa.delete(examples).where(examples.c.id.in_(chunk)))
    if ids:
        traffic.drop_lost_labels(connection, model.id)
    for statement in found.notes.statements:
        connection.execute(statement)
    generation.delete_wordings(connection, model.id, found.wordings)
    review.delete(connection, found.review_ids)
    evaluation_erasure.delete_rows(connection, found.evaluation_rows)
    generation.erase_from_reasons(connection, model, list(found.rows.values()))
    review_undo.drop_all(connection, model.id)
    update_model(connection, model.id, erased_at=shared_now(connection))
    if found.review_ids:
        audit.record(connection, "dismiss", model.name, requests=found.review_ids)
    if ids or found.notes.count or found.wordings or found.evaluation_rows:
        audit.record(connection, "forget", model.name, ids=ids)


def _summary(found: Sequence[_Found], **others: Any) -> Erasure:
    counts = TextCounts(
        rows=sum(len(one.rows) for one in found),
        passages=sum(one.passages for one in found),
        documents=sum(
            len({row["edition"] for row in one.rows.values() if "edition" in row}) for one in found
        ),
        review_requests=sum(len(one.review_ids) for one in found),
        task_notes=sum(one.notes.count for one in found),
        wordings=sum(len(one.wordings) for one in found),
        evaluation_rows=sum(len(one.evaluation_rows) for one in found),
    )
    return Erasure(
        ids=[example_id for one in found for example_id in sorted(one.rows)],
        counts=counts,
        trained_models=[one.model.name for one in found if one.is_in_weights],
        **others,
    )
