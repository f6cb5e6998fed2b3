"""CSV and its kin: finds the separator, and how quotes are meant."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.settings import Limits
from everlearn.ingest.columns import Columns
from everlearn.ingest.record import Records, Remark
from everlearn.ingest.streams import check_row_count, numbered_lines
from everlearn.ingest.tables import (
    MAX_COLUMNS,
    ROWS_TO_JUDGE_BY,
    Line,
    filled_width,
    is_header,
    table_records,
)

_SEPARATORS = {",": "CSV", ";": "CSV, semicolons", "\t": "TSV", "|": "CSV, vertical bars"}
_EXCELS_HINT = re.compile(r'\ufeff?"?sep=([,;\t|])"?[,;\t]*\n?', re.IGNORECASE)

csv.field_size_limit(2**31 - 1)  # the limit on a row bounds a cell


class _UnendingRow(Exception):
    """A row of several lines has passed a limit, which another way of quoting may explain."""


def is_header_line(line: str, columns: Columns, is_prose: bool = False) -> bool:
    """Above prose, a lone word is a title, even if it is `Document`."""
    opens_json = line.lstrip().startswith(("[", "{"))
    splits = (line.split(separator, MAX_COLUMNS) for separator in _SEPARATORS)
    return not opens_json and any(len(cells) > is_prose and is_header(cells, columns) for cells in splits)


def records(text: IO[str], columns: Columns, limits: Limits) -> Records:
    """Reads a table with the separator that fits its first rows best."""

    def fit(separator: str) -> tuple[bool, int, int]:
        first = islice(_lines(text, separator, limits), ROWS_TO_JUDGE_BY)
        rows = [cells for _, cells in first if isinstance(cells, list)]
        if named := len(columns.in_order):
            fitting = sum(filled_width(cells) <= named <= len(cells) for cells in rows)
            return False, fitting, sum(len(cells) >= named for cells in rows)
        has_names = any(is_header(cells, columns) for cells in rows)
        return has_names, sum(len(cells) > 1 for cells in rows), min(map(len, rows[:1]), default=0)

    text.seek(0)
    hint = _EXCELS_HINT.fullmatch(text.readline(100))
    separator = hint[1] if hint else max(_SEPARATORS, key=fit)
    yield Remark(_SEPARATORS[separator])
    lines = _lines(text, separator, limits, **_quoting(text, separator, limits))
    yield from table_records(islice(lines, 1 if hint else 0, None), columns, limits)


def _quoting(text: IO[str], separator: str, limits: Limits) -> dict[str, Any]:
    """Chooses the standard's way of quoting, unless that breaks rows and another way explains why."""

    def reads_whole(**quoting: Any) -> bool:
        count = -ROWS_TO_JUDGE_BY  # which may be titles
        for _, cells in _lines(text, separator, limits, **quoting):
            if isinstance(cells, list):
                count += len(cells) > 1 and any(cells)
                check_row_count(count, limits)  # here, long before as many rows would have been checked
            elif "spans_lines" in cells.members:
                return False
        return True

    if reads_whole():
        return {}
    if reads_whole(escapechar="\\"):  # as Spark and MySQL write a quote
        return {"escapechar": "\\"}
    # Many programs write tab-separated text with no quoting at all, where a quote is just a character.
    return {"quoting": csv.QUOTE_NONE} if separator == "\t" else {}


def _lines(text: IO[str], separator: str, limits: Limits, **quoting: Any) -> Iterator[Line]:
    text.seek(0)
    chars = separators = 0  # of the row that is being read
    source: list[str] = []

    def measured() -> Iterator[str]:
        nonlocal chars, separators
        for at, line in numbered_lines(text, limits):
            chars += len(line)
            separators += line.count(separator)
            if chars > limits.max_row_chars or separators > limits.max_json_values:
                if at > number:
                    raise _UnendingRow
                cited = limits.cite("max_json_values")
                raise TooLarge(f"line {at}: the row has more separators than {cited}")
            source.append(line.lstrip("\ufeff"))  # files that were joined carry a mark at each seam
            yield source[-1]

    reader = csv.reader(measured(), delimiter=separator, skipinitialspace=True, strict=True, **quoting)
    while True:
        number, chars, separators = reader.line_num + 1, 0, 0
        source.clear()
        try:
            cells = _with_own_spaces(next(reader), source, separator, quoting)
        except StopIteration:
            return
        except _UnendingRow:
            cited = f"{limits.cite('max_row_chars')} and {limits.cite('max_json_values')}"
            yield (
                number,
                InvalidInput(f"a quote opens here and is not closed within {cited}", spans_lines=True),
            )
        except csv.Error:
            # Past one line, a stray quote has swallowed rows, and nobody can say how many.
            spans_lines = reader.line_num > number
            cause = (
                "a quote opens here and is not closed as it should be"
                if spans_lines
                else "it has a stray quote"
            )
            yield number, InvalidInput(cause, spans_lines=spans_lines)
        else:
            is_too_wide = len(cells) > MAX_COLUMNS
            yield number, InvalidInput(f"it has more than {MAX_COLUMNS:,} cells") if is_too_wide else cells


def _with_own_spaces(
    cells: list[str], source: list[str], separator: str, quoting: dict[str, Any]
) -> list[str]:
    """Gives back the spaces that cells start with, which offsets count, unless they only pad the row."""
    if not any(line.startswith(" ") or f"{separator} " in line for line in source):
        return cells
    exact = next(csv.reader(source, delimiter=separator, **quoting))
    is_padded = all(cell.startswith(" ") for cell in exact[1:] if cell)
    return (
        exact
        if not is_padded and [one.lstrip(" ") for one in exact] == [one.lstrip(" ") for one in cells]
        else cells
    )
