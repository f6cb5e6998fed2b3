"""CSV and its kin: finds the separator, and how quotes are meant."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from everlearn.core.errors import InvalidInput
from everlearn.ingest.columns import Columns
from everlearn.ingest.record import Records, Remark
from everlearn.ingest.tables import ROWS_TO_JUDGE_BY, Line, filled_width, is_header, table_records

_SEPARATORS = {",": "CSV", ";": "CSV, semicolons", "\t": "TSV", "|": "CSV, vertical bars"}
_EXCELS_HINT = re.compile(r'\ufeff?"?sep=([,;\t|])"?[,;\t]*\n?', re.IGNORECASE)

csv.field_size_limit(2**31 - 1)  # the upload's own limit bounds a cell


def is_header_line(line: str, columns: Columns) -> bool:
    opens_json = line.lstrip().startswith(("[", "{"))
    return not opens_json and any(is_header(line.split(separator), columns) for separator in _SEPARATORS)


def records(text: IO[str], columns: Columns) -> Records:
    """Reads a table with the separator that fits its first rows best."""

    def fit(separator: str) -> tuple[bool, int, int]:
        first = islice(_lines(text, separator), ROWS_TO_JUDGE_BY)
        rows = [cells for _, cells in first if isinstance(cells, list)]
        if named := len(columns.in_order):
            fitting = sum(filled_width(cells) <= named <= len(cells) for cells in rows)
            return False, fitting, sum(len(cells) >= named for cells in rows)
        has_names = any(is_header(cells, columns) for cells in rows)
        return has_names, sum(len(cells) > 1 for cells in rows), min(map(len, rows[:1]), default=0)

    hint = _EXCELS_HINT.fullmatch(text.readline(100))
    separator = hint[1] if hint else max(_SEPARATORS, key=fit)
    yield Remark(_SEPARATORS[separator])
    lines = _lines(text, separator, **_quoting(text, separator))
    yield from table_records(islice(lines, 1 if hint else 0, None), columns)


def _quoting(text: IO[str], separator: str) -> dict[str, Any]:
    """Chooses the standard's way of quoting, unless that breaks rows and another way explains why."""

    def reads_whole(**quoting: Any) -> bool:
        return all(isinstance(cells, list) for _, cells in _lines(text, separator, **quoting))

    if reads_whole():
        return {}
    if reads_whole(escapechar="\\"):  # as Spark and MySQL write a quote
        return {"escapechar": "\\"}
    # Many programs write tab-separated text with no quoting at all, where a quote is just a character.
    return {"quoting": csv.QUOTE_NONE} if separator == "\t" else {}


def _lines(text: IO[str], separator: str, **quoting: Any) -> Iterator[Line]:
    text.seek(0)
    lines = (line.lstrip("\ufeff") for line in text)  # files that were joined carry a mark at each seam
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True, **quoting)
    while True:
        number = reader.line_num + 1
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            # Past one line, a stray quote has swallowed rows, and nobody can say how many.
            yield number, InvalidInput("it has a stray quote", spans_lines=reader.line_num > number)
