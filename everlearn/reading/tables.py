"""Tables: finds the separator and the header, past titles and empty rows. Every cell stays text."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from everlearn.errors import InvalidInput
from everlearn.reading.columns import HOW_TO_NAME, Columns, Places, is_complete, listed, picked, sources
from everlearn.reading.record import Record, Records, Remark
from everlearn.reading.streams import checked

Line = tuple[int, list[str] | InvalidInput]

_SEPARATORS = {",": "CSV", ";": "CSV, semicolons", "\t": "TSV", "|": "CSV, vertical bars"}
_ROWS_TO_JUDGE_BY = 30

csv.field_size_limit(2**31 - 1)  # the upload's own limit bounds a cell


def delimited_records(text: IO[str], columns: Columns) -> Records:
    def fit(separator: str) -> tuple[bool, int]:
        text.seek(0)
        rows = [
            cells
            for _, cells in islice(_lines(text, separator), _ROWS_TO_JUDGE_BY)
            if isinstance(cells, list)
        ]
        if columns.in_order:
            return False, sum(len(cells) == len(columns.in_order) for cells in rows)
        return any(_is_header(cells, columns) for cells in rows), min(map(len, rows[:1]), default=0)

    separator = max(_SEPARATORS, key=fit)
    # Many programs write tab-separated text with no quoting at all, where a quote is just a character.
    text.seek(0)
    is_quoted = separator != "\t" or all(isinstance(cells, list) for _, cells in _lines(text, separator))
    text.seek(0)
    yield Remark(_SEPARATORS[separator])
    yield from table_records(_lines(text, separator, is_quoted), columns)


def table_records(lines: Iterable[Line], columns: Columns) -> Records:
    rows = (line for line in lines if isinstance(line[1], InvalidInput) or any(map(str.strip, line[1])))
    header = list(columns.in_order) or find_header(rows, columns)
    places = columns.places(header)
    if not is_complete(places):
        raise InvalidInput(
            "`columns` must name text and label, act and text, or question, context and answers"
        )
    yield Remark(sources(places, None if columns.in_order else header), is_on_columns=True)
    for number, cells in rows:
        if isinstance(cells, InvalidInput) and cells.members.get("spans_lines"):
            raise InvalidInput(f"line {number}: a quote opens here and is not closed as it should be")
        if isinstance(cells, InvalidInput) or (cells != header and not _is_comment(cells, header)):
            yield _record(number, cells, len(header), places)


def find_header(rows: Iterator[Line], columns: Columns) -> list[str]:
    """Takes the rows up to and including it."""
    seen = []
    for _, cells in islice(rows, _ROWS_TO_JUDGE_BY):
        if isinstance(cells, list):
            if _is_header(cells, columns):
                return cells
            seen.append(cells)
    widest = max(seen, key=lambda cells: sum(map(bool, cells)), default=[])
    if len(widest) < 2:
        raise InvalidInput(
            f"the file starts with {listed(widest)}: it is not JSON, or a table of two columns or more"
        )
    raise InvalidInput(
        f"no row names the columns that are needed; the first has {listed(widest)}; {HOW_TO_NAME}"
    )


def _is_header(cells: list[str], columns: Columns) -> bool:
    try:
        return sum(map(len, cells)) < 100_000 and is_complete(columns.places(cells))
    except InvalidInput:
        return True  # an ambiguous one, which is reported once it is used


def _is_comment(cells: list[str], header: list[str]) -> bool:
    return len(cells) == 1 < len(header) and cells[0].startswith("#")


def _record(number: int, cells: list[str] | InvalidInput, width: int, places: Places) -> Record:
    if isinstance(cells, InvalidInput):
        return Record(cells, number)
    if any(map(str.strip, cells[width:])):
        return Record(
            InvalidInput(
                f"it has {len(cells)} cells for {width} columns; quote a text that holds the separator"
            ),
            number,
        )
    try:
        checked("".join(cells))
    except InvalidInput as error:
        return Record(error, number)
    padded: list[Any] = list(chain(cells, [None] * (width - len(cells))))
    return Record(picked(places, padded), number, True)


def _lines(text: IO[str], separator: str, is_quoted: bool = True) -> Iterator[Line]:
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    reader = csv.reader(text, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            # Past one line, a stray quote has swallowed rows, and nobody can say how many.
            yield number, InvalidInput("it has a stray quote", spans_lines=reader.line_num > number)
