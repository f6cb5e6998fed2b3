"""Finds what a model's evaluations hold of a text that is to be forgotten. Their figures stay."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from everlearn.core.phrases import Phrase
from everlearn.core.text import folded
from memory_store.database import chunks
from memory_store.matching import contains, ids_holding
from memory_store.tables import evaluation_rows, evaluations

_SOURCE = "source_id"
_REPLIES = sa.func.coalesce(evaluation_rows.c.outcomes, evaluation_rows.c.replies)


def of_model(model_id: int) -> sa.ColumnElement[bool]:
    """Makes a condition on `evaluation_rows`."""
    own = sa.select(evaluations.c.id).where(evaluations.c.model_id == model_id)
    return evaluation_rows.c.evaluation_id.in_(own)


def rows_holding(
    connection: sa.Connection, model_id: int, texts: Sequence[str], phrase: Phrase | None
) -> set[int]:
    """Finds the rows that have one of these texts, or that hold the phrase, in themselves or in a reply."""
    found: set[int] = set()
    query = sa.select(evaluation_rows.c.id).where(of_model(model_id))
    for chunk in chunks(list(map(folded, texts))):
        found.update(connection.scalars(query.where(evaluation_rows.c.text.in_(chunk))))
    for column in (evaluation_rows.c.content, evaluation_rows.c.replies, evaluation_rows.c.outcomes):
        if phrase:
            found.update(ids_holding(connection, phrase, of_model(model_id), content=column))
    return found


def rows_answered_from(connection: sa.Connection, model_id: int, example_ids: Collection[int]) -> set[int]:
    """Finds the rows whose reply quotes one of these stored rows."""
    if not example_ids:
        return set()
    has_source = of_model(model_id) & contains(connection, _REPLIES, f'"{_SOURCE}"')
    return {row.id for row, reply in replies_of(connection, has_source) if reply.get(_SOURCE) in example_ids}


def replies_of(
    connection: sa.Connection, among: sa.ColumnElement[bool]
) -> Iterator[tuple[sa.Row[int, str, str], dict[str, Any]]]:
    """Yields a row's `id` and `content` with each version's reply to it, or that reply's outcome."""
    query = sa.select(evaluation_rows.c.id, evaluation_rows.c.content, _REPLIES.label("replies"))
    for row in connection.execute(query.where(among, _REPLIES.is_not(None))):
        replies = json.loads(row.replies)
        by_version = filter(None, replies.values() if isinstance(replies, dict) else replies)
        yield from ((row, reply) for reply in by_version)


def delete_rows(connection: sa.Connection, ids: Sequence[int]) -> None:
    for chunk in chunks(ids):
        connection.execute(sa.delete(evaluation_rows).where(evaluation_rows.c.id.in_(chunk)))
