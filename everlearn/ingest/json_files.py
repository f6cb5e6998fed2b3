"""JSON Lines, or one JSON document."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import IO, Any

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.ingest import label_studio
from everlearn.ingest.bots import json_exports
from everlearn.ingest.columns import Columns, names_its_fields, picked, sources
from everlearn.ingest.corpora import flattened, rows_of
from everlearn.ingest.json_document import COMMENTS, JsonDocument
from everlearn.ingest.record import Record, Records, Remark
from everlearn.ingest.streams import filled_lines

_OPENING = re.compile(r"""\{\s*(?:["'}]|$)|\[\s*(?:[\[\]{"]|$)""")
_ROW_LISTS = ("examples", "data")


def recognises(sample: list[str]) -> bool:
    opens = [bool(_OPENING.match(line)) for line in sample]
    # A table's rows may start with an act in JSON, but they go on after it.
    closes = [line.endswith("}") for line in sample]
    mostly_objects = min(sum(opens), sum(closes)) > len(sample) / 2
    return any(opens[:1]) or (mostly_objects and any(line.startswith("{") for line in sample))


def is_certain(text: IO[str], sample: list[str], limits: Limits) -> bool:
    """Tells JSON from a table with no header, whose first column may be an act in JSON."""
    return _is_json(sample[0], limits) or _is_document(text, limits)


def records(text: IO[str], sample: list[str], columns: Columns, limits: Limits) -> Records:
    lines = [sample[0].removesuffix(","), *sample[1:]]
    whole = [len(lines) > 1 and _is_json(line, limits) for line in lines]
    # Where most lines are values, a first one that is not may be a bad row, or may open a document.
    is_lines = whole[0] or (sum(whole) >= len(whole) / 2 and not _is_document(text, limits))
    yield Remark("JSON Lines" if is_lines else "JSON")

    def read() -> Iterator[tuple[int | None, Any]]:
        text.seek(0)
        return _line_rows(text, limits) if is_lines else zip(repeat(None), _document_rows(text, limits))

    rows = read()
    if columns.in_order:
        yield from _positional(rows, columns)
        return
    first = list(islice(rows, 1))
    if first and label_studio.recognises(first[0][1]):
        yield from label_studio.records(read, limits)
        return
    for line, row in chain(first, rows):
        if isinstance(row, dict) and "text" not in row and (export := json_exports.format_of(row)):
            yield from json_exports.records(row, *export, limits)
        else:
            yield from flattened(row, line)


def _positional(rows: Iterator[tuple[int | None, Any]], columns: Columns) -> Records:
    places, width = columns.places(()), len(columns.in_order)
    yield Remark(sources(places, None), is_on_columns=True)
    for line, row in rows:
        if isinstance(row, InvalidInput):
            yield Record(row, line)
        elif not isinstance(row, list) or len(row) != width:
            cause = f"`columns` names {width} cells, and the row is no list of as many"
            yield Record(InvalidInput(cause), line)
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
    """Yields a document's rows. One value may follow another, as `jq` writes them."""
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
            document.hold()
            members[name] = value
    if not has_rows:
        is_whole = json_exports.format_of(members) or label_studio.recognises(members)
        yield from [members] if is_whole else rows_of(members)


def _with_names(row: Any, names: Any) -> Any:
    """Names a row's cells, where a data frame gives its `columns` once, before its `data`."""
    fits = isinstance(row, list) and isinstance(names, list) and len(row) == len(names)
    return dict(zip(map(str, names), row, strict=True)) if fits else row


def _is_json(line: str, limits: Limits) -> bool:
    try:
        parse_json(line, limits, allow_nan=True)
    except (InvalidInput, TooLarge):
        return False
    return True


def _line_rows(text: IO[str], limits: Limits) -> Iterator[tuple[int, Any]]:
    for number, line in filled_lines(text, limits, lambda line: line.startswith(COMMENTS)):
        try:
            row = parse_json(line.removesuffix(","), limits, allow_nan=True)
        except InvalidInput as error:
            row = error
        except TooLarge as error:
            raise TooLarge(f"line {number}: {error}") from None
        is_many = isinstance(row, list) and row and all(isinstance(each, dict) for each in row)
        yield from ((number, each) for each in (row if is_many else [row]))
