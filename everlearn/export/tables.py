"""Writes rows as JSON Lines, or as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from everlearn.ingest.annotations import unambiguous_label
from everlearn.ingest.escapes import ESCAPED_COLUMN, escaped, needs_escape

Json = dict[str, Any]


def json_lines(rows: Iterable[Json]) -> Iterator[str]:
    for row in rows:
        yield json.dumps(_unambiguous(row, is_table=False), ensure_ascii=False) + "\n"


def columns_of(rows: Iterable[Json]) -> list[str]:
    """Lists the fields that any of the rows has."""
    return list(dict.fromkeys(name for row in rows for name in row))


def csv_lines(rows: Iterable[Json], columns: Sequence[str]) -> Iterator[str]:
    """Writes a list or an object as JSON, and leaves a cell empty where its row lacks the field."""
    yield "\ufeff" + ",".join([*columns, ESCAPED_COLUMN]) + "\r\n"  # with no mark, Excel takes a code page
    for row in rows:
        fields = _unambiguous(row, is_table=True)
        cells = {name: _cell(fields.get(name)) for name in columns}
        unsafe = {name: escaped(cell) for name, cell in cells.items() if needs_escape(cell)}
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow([*(cells | unsafe).values(), " ".join(unsafe)])
        yield line.getvalue()


def _unambiguous(row: Json, is_table: bool) -> Json:
    return row | {"label": unambiguous_label(row["label"], is_table)} if "label" in row else row


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
