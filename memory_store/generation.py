"""A generation model's default sources and served wordings. Both change under the model's lock."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from everlearn.acts import Act
from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.phrases import Phrase
from everlearn.core.text import folded
from everlearn.generation.example import GenerationExample
from everlearn.generation.lang import ENGLISH
from everlearn.generation.served import RowSentences, ServedTemplate
from everlearn.generation.shapes import CLOSE, OPEN, PLACEHOLDER, Form, Part, Shape, shape_of
from everlearn.generation.surface import untokenized
from everlearn.generation.templates import align
from everlearn.generation.words import tokens
from everlearn.kinds import DEFAULT_MODELS
from memory_store import audit, evaluation_erasure, fingerprints
from memory_store.database import chunks, now, upsert
from memory_store.models import find_model, get_model, lock_or_create_model, update_model
from memory_store.records import Model
from memory_store.tables import examples, memory_changes, wordings

COMMONEST_KEPT, LATEST_KEPT = 1_500, 500  # of a model's wordings

WordingKey = tuple[str, str]  # its digest and its source

_KEY = sa.tuple_(wordings.c.digest, wordings.c.source)
_COMMONEST_FIRST = (wordings.c.times.desc(), wordings.c.digest, wordings.c.source)


def generation_model(connection: sa.Connection, name: str, lock: bool = False) -> Model:
    """Gives the named model, and refuses one of another kind."""
    model = get_model(connection, name, lock)
    if model.kind is not Kind.GENERATION:
        raise InvalidInput(f"{name!r} is not a generation model")
    return model


def set_sources(connection: sa.Connection, name: str, sources: Sequence[str] | None) -> None:
    """Sets the sources for requests that name none. Servers learn of it as a new revision of the memory."""
    if DEFAULT_MODELS.get(name) is Kind.GENERATION:  # it answers before any task has made it
        lock_or_create_model(connection, name, Kind.GENERATION)
    model = generation_model(connection, name, lock=True)
    chosen = list(dict.fromkeys(sources)) if sources else None
    update_model(connection, model.id, sources=chosen, memory_revision=model.memory_revision + 1)
    audit.record(connection, "set_sources", name, sources=chosen)


def add_counts(
    connection: sa.Connection, model_id: int, counts: Mapping[tuple[ServedTemplate, int], int]
) -> None:
    """Adds how often each wording was served at each revision of the memory.

    A count from before a row was forgotten starts no entry, since it might bring the row's words back.
    """
    if find_model(connection, model_id, lock=True) is None:
        return
    forgotten_at = _last_forgetting(connection, model_id, min(revision for _, revision in counts))
    listed = _listed_keys(connection, model_id) if forgotten_at else set()
    times = Counter[WordingKey]()
    contents = {}
    for (served, revision), count in counts.items():
        key = _digest(served.shape, served.template), served.source
        if revision >= forgotten_at or key in listed:
            times[key] += count
            contents[key] = {"shape": served.shape, "template": served.template}
    if not times:
        return
    rows = [
        {"digest": digest, "source": source, "content": contents[digest, source], "times": count}
        for (digest, source), count in times.items()
    ]
    insert = upsert(connection, wordings).values(model_id=model_id, served_at=now())
    again = {"times": wordings.c.times + insert.excluded.times, "served_at": insert.excluded.served_at}
    connection.execute(insert.on_conflict_do_update(index_elements=wordings.primary_key, set_=again), rows)
    _make_room(connection, model_id)


def commonest(
    connection: sa.Connection, model_id: int, source: str | None, offset: int, limit: int
) -> list[tuple[ServedTemplate, int]]:
    """Gives a page of a model's wordings, each with its count."""
    query = sa.select(wordings).where(wordings.c.model_id == model_id)
    if source:
        query = query.where(wordings.c.source == source)
    rows = connection.execute(query.order_by(*_COMMONEST_FIRST).offset(offset).limit(limit))
    return [(_served(row), row.times) for row in rows]


def is_listed(connection: sa.Connection, model_id: int, shape: Shape, template: str) -> bool:
    """Tells whether the model has served this template for this shape."""
    entry = sa.exists().where(wordings.c.model_id == model_id, wordings.c.digest == _digest(shape, template))
    return bool(connection.scalar(sa.select(entry)))


def wordings_holding(
    connection: sa.Connection, model: Model, stored_rows: Sequence[dict[str, Any]], phrase: Phrase | None
) -> list[WordingKey]:
    """Finds the wordings with a sentence of these rows, or the phrase. A model of another kind has none."""
    listed = connection.execute(sa.select(wordings).where(wordings.c.model_id == model.id)).all()
    if not listed:
        return []
    rows = _sentences_of(stored_rows)

    def holds(served: ServedTemplate) -> bool:
        texts = [*PLACEHOLDER.split(served.template), *(part.value for part in served.shape)]
        has_phrase = phrase is not None and any(map(phrase.is_in, texts))
        return has_phrase or any(row.are_in(served.template) for row in rows)

    return [(entry.digest, entry.source) for entry in listed if holds(_served(entry))]


def evaluation_rows_saying(
    connection: sa.Connection, model: Model, stored_rows: Sequence[dict[str, Any]]
) -> set[int]:
    """Finds the evaluations' rows whose reply has a sentence of these rows."""
    if model.kind is not Kind.GENERATION or not stored_rows:
        return set()
    ids = defaultdict(set)  # by the reply without its values
    for row, reply in evaluation_erasure.replies_of(connection, evaluation_erasure.of_model(model.id)):
        text = reply.get("given") or reply.get("text", "")
        ids[_template(GenerationExample.from_json(json.loads(row.content)).act, text)].add(row.id)
    rows = _sentences_of(stored_rows) if ids else []
    return {one for text in ids if any(row.are_in(text) for row in rows) for one in ids[text]}


def erase_from_reasons(
    connection: sa.Connection, model: Model, stored_rows: Sequence[dict[str, Any]]
) -> None:
    """Erases these rows' words from the evaluations' reasons, such as "it states the number 0123"."""
    if model.kind is Kind.GENERATION and stored_rows:
        own = {word for row in stored_rows for word in _plain_words(row["text"])}
        evaluation_erasure.erase_quotations(
            connection, model.id, lambda quoted: not own.isdisjoint(_plain_words(quoted))
        )


def delete_wordings(connection: sa.Connection, model_id: int, keys: Sequence[WordingKey]) -> None:
    for chunk in chunks(keys, 500):
        connection.execute(sa.delete(wordings).where(wordings.c.model_id == model_id, _KEY.in_(chunk)))


def fingerprints_of(model: Model, stored_rows: Sequence[dict[str, Any]]) -> list[str]:
    """Gives the marks by which these rows' sentences are refused. Other kinds of model write none."""
    if model.kind is not Kind.GENERATION:
        return []
    return sorted(fingerprints.of_rows(map(GenerationExample.from_json, stored_rows)))


def _plain_words(text: str) -> set[str]:
    return {word.lstrip("'") for word in tokens(folded(text)) if word[-1].isalnum()}


def _sentences_of(stored_rows: Sequence[dict[str, Any]]) -> list[RowSentences]:
    rows = map(GenerationExample.from_json, stored_rows)
    return [
        RowSentences(GenerationExample(row.act, text))
        for row in rows
        for text in (row.text, _template(row.act, row.text))
    ]


def _template(act: Act, text: str) -> str:
    """Takes the values out as a generator does. A word that depends on one, such as "an", gets one form."""
    shape = shape_of(act)
    *befores, last = PLACEHOLDER.split(align(act, shape, text, ENGLISH).template)
    return (OPEN + CLOSE).join([*(ENGLISH.fitted(one, "X", "", shape[0])[0] for one in befores), last])


def _last_forgetting(connection: sa.Connection, model_id: int, since: int) -> int:
    """Finds the last revision after `since` that names a row which is gone. It is 0 if there is none."""
    change = memory_changes.c
    is_gone = change.example_id.is_not(None) & ~sa.exists().where(examples.c.id == change.example_id)
    last = sa.select(sa.func.max(change.revision)).where(change.model_id == model_id, change.revision > since)
    return connection.scalar(last.where(is_gone)) or 0


def _listed_keys(connection: sa.Connection, model_id: int) -> set[WordingKey]:
    query = sa.select(wordings.c.digest, wordings.c.source).where(wordings.c.model_id == model_id)
    return {(row.digest, row.source) for row in connection.execute(query)}


def _make_room(connection: sa.Connection, model_id: int) -> None:
    """Keeps the commonest, and the latest of the rest, so that a new wording can climb in a full table."""
    own = sa.select(wordings.c.digest, wordings.c.source, wordings.c.served_at)
    own = own.where(wordings.c.model_id == model_id)
    rest = own.order_by(*_COMMONEST_FIRST).offset(COMMONEST_KEPT).subquery()
    oldest = sa.select(rest).order_by(rest.c.served_at.desc()).offset(LATEST_KEPT)
    delete_wordings(connection, model_id, [(row.digest, row.source) for row in connection.execute(oldest)])


def _digest(shape: Shape, template: str) -> str:
    return hashlib.sha256(json.dumps([shape, untokenized(template)]).encode()).hexdigest()[:32]


def _served(row: sa.Row[*tuple[Any, ...]]) -> ServedTemplate:
    parts = (Part(*fields) for fields in row.content["shape"])
    shape = tuple(part._replace(form=Form(part.form)) for part in parts)
    return ServedTemplate(shape, row.content["template"], row.source)
