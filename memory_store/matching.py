"""Finds the stored rows that hold a phrase in any of their texts."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import sqlalchemy as sa

from everlearn.core.phrases import Phrase
from memory_store.tables import examples

# An operator's schema. The surname Price must not take every price.
_NAMES = ("domain", "intent", "slot", "entity", "expecting", "verdict", "edition")
_JOINED_WORDS = re.compile(r"\w+(?:[./-]\w+)+|\w+_\w+", re.ASCII)
_ROWS_AT_ONCE = 1_000


class PhraseBesideLabels(Phrase):
    """Takes a label such as `pay_bill` for one word. The name Bill must not take every row that has it."""

    def __init__(self, typed: str, labels: Iterable[str]) -> None:
        super().__init__(typed)
        phrase = Phrase(typed)
        joined = (label for label in labels if _JOINED_WORDS.fullmatch(label))
        longer = (label for label in joined if phrase.is_in(label) and Phrase(label).text != self.text)
        self._labels = sorted(longer, key=len, reverse=True)

    def is_in(self, text: str) -> bool:
        for label in self._labels:
            text = text.replace(label, " ")
        return super().is_in(text)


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
