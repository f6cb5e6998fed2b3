"""JSON Lines, or one JSON document."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import repeat
from typing import IO, Any

from everlearn.core.errors import InvalidInput
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.ingest.columns import Columns, names_its_fields, picked, sources
from everlearn.ingest.corpora import flattened, rows_of
from everlearn.ingest.json_document import COMMENTS, JsonDocument
from everlearn.ingest.record import Record, Records, Remark

_OPENING = re.compile(r"""\{\s*(?:["'}]|$)|\[\s*(?:[\[\]{"]|$)""")
_ROW_LISTS = ("examples", "data")


def recognises(sample: list[str]) -> bool:
    opens = [bool(_OPENING.match(line)) for line in sample]
    return any(opens[:1]) or (
        sum(opens) > len(opens) / 2 and "{" in (line[0] for line in sample) and _ends_so(sample)
    )


def is_certain(text: IO[str], sample: list[str], limits: Limits) -> bool:
    """A table with no header may have an act in JSON as its first column."""
    return _is_json(sample[0], limits) or _is_document(text, limits)


def records(text: IO[str], sample: list[str], columns: Columns, limits: Limits) -> Records:
    whole = [
        len(sample) > 1 and _is_json(line, limits) for line in (sample[0].removesuffix(","), *sample[1:])
    ]
    # Where most lines are values, a first one that is not may be a bad row, or may open a document.
    is_lines = whole[0] or (sum(whole) >= len(whole) / 2 and not _is_document(text, limits))
    yield Remark("JSON Lines" if is_lines else "JSON")
    rows = _line_rows(text, limits) if is_lines else zip(repeat(None), _document_rows(text, limits))
    if columns.in_order:
        yield from _positional(rows, columns)
    else:
        yield from (record for line, row in rows for record in flattened(row, line))


def _positional(rows: Iterator[tuple[int | None, Any]], columns: Columns) -> Records:
    places, width = columns.places(()), len(columns.in_order)
    yield Remark(sources(places, None), is_on_columns=True)
    for line, row in rows:
        if isinstance(row, InvalidInput):
            yield Record(row, line)
        elif not isinstance(row, list) or len(row) != width:
            yield Record(
                InvalidInput(f"`columns` names {width} cells, and the row is no list of as many"), line
            )
        elif not names_its_fields(fields := picked(places, row)):
            yield Record(fields, line, True)


def _is_document(text: IO[str], limits: Limits) -> bool:
    try:
        deque(_document_rows(text, limits), maxlen=0)
    except InvalidInput:
        return False
    finally:
        text.seek(0)
    return True


def _document_rows(text: IO[str], limits: Limits) -> Iterator[Any]:
    """One value may follow another, as `jq` writes them."""
    document = JsonDocument(text, limits, is_file=True)
    document.skip_comments()  # RNNLG's files start with a banner
    while document.next_char() in ("[", "{"):
        yield from document.rows() if document.next_char() == "[" else _object_rows(document)
        document.skip_comments()
    document.expect_end()


def _object_rows(document: JsonDocument) -> Iterator[Any]:
    members: dict[str, Any] = {}
    has_rows = False
    for name, value in document.parts(_ROW_LISTS):
        if name is None or (isinstance(value, dict) and "log" in value):  # MultiWOZ's dialogues, by their ids
            has_rows = True
            yield _with_names(value, members.get("columns"))
        else:
            members[name] = value
    if not has_rows:
        yield from rows_of(members)


def _ends_so(sample: list[str]) -> bool:
    """A table's rows may start with an act in JSON, but they go on after it."""
    return sum(line.endswith("}") for line in sample) > len(sample) / 2


def _with_names(row: Any, names: Any) -> Any:
    """A data frame may name its `columns` once, before its `data`."""
    fits = isinstance(row, list) and isinstance(names, list) and len(row) == len(names)
    return dict(zip(map(str, names), row, strict=True)) if fits else row


def _is_json(line: str, limits: Limits) -> bool:
    try:
        parse_json(line, limits, allow_nan=True)
    except InvalidInput:
        return False
    return True


def _line_rows(text: IO[str], limits: Limits) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text, 1):
        # Files that were joined carry a byte-order mark at each seam.
        if (line := line.strip().lstrip("\ufeff")) and not line.startswith(COMMENTS):
            try:
                row = parse_json(line.removesuffix(","), limits, allow_nan=True)
            except InvalidInput as error:
                row = error
            is_many = isinstance(row, list) and row and all(isinstance(each, dict) for each in row)
            yield from ((number, each) for each in (row if is_many else [row]))
