"""Finds what a model's evaluations hold of a text that is to be forgotten. Their figures stay."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from everlearn.core.phrases import Phrase
from everlearn.core.text import folded
from memory_store.database import chunks
from memory_store.matching import contains, ids_holding
from memory_store.tables import evaluation_rows, evaluations
from memory_store.task_notes import ERASED

_SOURCE = "source_id"
_REASONS = ("reason", "reasons", "detail")
_QUOTATION = re.compile(r"""(?<!\w)(['"]).+?\1(?!\w)|\w*\d\w*""")  # a number has no marks around it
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


def erase_quotations(connection: sa.Connection, model_id: int, is_wanted: Callable[[str], bool]) -> None:
    """Erases words that the verifier's reasons quote from the sentences which it refused."""

    def erased(stored: Any, name: str = "") -> Any:
        if isinstance(stored, dict):
            return {key: erased(part, key) for key, part in stored.items()}
        if isinstance(stored, list):
            return [erased(part, name) for part in stored]
        if name not in _REASONS:
            return stored
        return _QUOTATION.sub(lambda quoted: ERASED if is_wanted(quoted[0]) else quoted[0], stored)

    own = sa.select(evaluations.c.id, evaluations.c.results).where(evaluations.c.model_id == model_id)
    for evaluation_id, results in connection.execute(own).all():
        if (left := erased(results)) != results:
            connection.execute(
                sa.update(evaluations).where(evaluations.c.id == evaluation_id), {"results": left}
            )
    for column in (evaluation_rows.c.replies, evaluation_rows.c.outcomes):
        query = sa.select(evaluation_rows.c.id, column).where(of_model(model_id), column.is_not(None))
        for row_id, text in connection.execute(query).all():
            if (left := erased(stored := json.loads(text))) != stored:
                change = {column.name: json.dumps(left, ensure_ascii=False)}
                connection.execute(sa.update(evaluation_rows).where(evaluation_rows.c.id == row_id), change)


def delete_rows(connection: sa.Connection, ids: Sequence[int]) -> None:
    for chunk in chunks(ids):
        connection.execute(sa.delete(evaluation_rows).where(evaluation_rows.c.id.in_(chunk)))
