"""Finds the stored rows that hold a phrase in any of their texts."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import sqlalchemy as sa

from everlearn.core.phrases import Phrase
from memory_store.tables import examples

# An operator's schema. The surname Price must not take every price.
_NAMES = ("domain", "intent", "slot", "entity", "expecting", "verdict", "edition")
_ROWS_AT_ONCE = 1_000


def ids_holding(
    connection: sa.Connection,
    phrase: Phrase,
    among: sa.ColumnElement[bool],
    limit: int | None = None,
    content: sa.Column[str] = examples.c.content,
) -> list[int]:
    """Lists the rows' ids, newest first. SQL only narrows them down, since it knows too little of Unicode."""
    query = sa.select(content.table.c.id, content.label("content"))
    query = query.where(among, _may_hold(connection, phrase, content))
    query = query.order_by(content.table.c.id.desc()).execution_options(yield_per=_ROWS_AT_ONCE)
    with connection.execute(query) as rows:
        found = (row.id for row in rows if any(map(phrase.is_in, _texts(json.loads(row.content)))))
        return list(islice(found, limit))


def contains(connection: sa.Connection, column: sa.ColumnElement[str], part: str) -> sa.ColumnElement[bool]:
    """Tests for a substring. Not with LIKE, which SQLite limits in length and matches in any case."""
    position = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.strpos
    return position(column, part) > 0


def _may_hold(connection: sa.Connection, phrase: Phrase, content: sa.Column[str]) -> sa.ColumnElement[bool]:
    if connection.dialect.name == "sqlite":
        size, lowered = sa.func.length(sa.cast(content, sa.LargeBinary)), sa.func.lower(content)
    else:
        size, lowered = sa.func.octet_length(content), sa.func.lower(content.collate("C"))
    is_not_ascii = size > sa.func.length(content)
    return (
        is_not_ascii | contains(connection, lowered, phrase.letters)
        if phrase.text.isascii()
        else is_not_ascii
    )


def _texts(stored: Any) -> Iterator[str]:
    if isinstance(stored, str):
        yield stored
    elif isinstance(stored, dict):
        yield from _texts([part for name, part in stored.items() if name not in _NAMES])
    elif isinstance(stored, list):
        for part in stored:
            yield from _texts(part)
