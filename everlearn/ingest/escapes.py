"""Escapes for the cells that a spreadsheet would run as formulas, or that a CSV file can't hold as they are.

A row names its escaped cells in a column of its own, so an apostrophe in anyone else's file stays text.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.ingest.columns import plain_name

ESCAPED_COLUMN = "escaped_cells"

_FORMULA = re.compile(r"\t|\s*+[=+\-@＝＋－＠]")
# Where lists are parted by semicolons, a spreadsheet misses our quotes, and starts cells at these places.
_INNER_FORMULA = re.compile(r'(?<=[;\n])(?=[ \t"]*+[=+\-@＝＋－＠])')
_INNER_MARK = "\\'"
# Readers change line ends, and drop byte-order marks and NULs.
_ESCAPES = {"\\": "\\\\", "\r": "\\r", "\ufeff": "\\ufeff", "\0": "\\0"}
_FRAGILE = re.compile("[\r\ufeff\0]")
_CHARACTERS = {escape: character for character, escape in _ESCAPES.items()} | {_INNER_MARK: ""}
_ESCAPE = re.compile("|".join(map(re.escape, _CHARACTERS)))


def needs_escape(cell: str) -> bool:
    return bool(_FORMULA.match(cell) or _FRAGILE.search(cell) or _INNER_FORMULA.search(cell))


def escaped(cell: str) -> str:
    return "'" + _INNER_FORMULA.sub(lambda _: _INNER_MARK, cell.translate(str.maketrans(_ESCAPES)))


def is_escaped_column(name: str) -> bool:
    return plain_name(name) == plain_name(ESCAPED_COLUMN)


def exported_fields(
    header: Sequence[str], cells: Sequence[str], json_columns: Collection[str], limits: Limits
) -> dict[str, Any]:
    """Gives the fields of an exported row. An empty cell stands for a field that the row lacks."""
    fields: dict[str, Any] = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
    listed = (fields.pop(name) for name in list(fields) if is_escaped_column(name))
    escaped_names = {plain_name(name) for cell in listed for name in cell.split()}
    json_names = set(map(plain_name, json_columns))
    for name, cell in fields.items():
        if plain_name(name) in escaped_names:
            fields[name] = _unescaped(cell)
        if plain_name(name) in json_names and fields[name].startswith(("[", "{")):
            with suppress(InvalidInput):  # as text, it gets its own field's message
                fields[name] = parse_json(fields[name], limits)
    return fields


def _unescaped(cell: str) -> str:
    """Undoes `escaped`. Some spreadsheets have taken the apostrophe off already."""
    return _ESCAPE.sub(lambda escape: _CHARACTERS[escape[0]], cell.removeprefix("'"))
