"""Reads xlsx with openpyxl, which gives number formats and error cells, as calamine does not."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from everlearn.core.errors import EverlearnError, InvalidInput, unknown
from everlearn.core.settings import MIB, Limits
from everlearn.ingest.columns import Columns, listed
from everlearn.ingest.number_formats import displayed
from everlearn.ingest.record import Records, Remark
from everlearn.ingest.tables import ROWS_TO_JUDGE_BY, ErrorCell, Line, find_header, table_records

_MERGED_DOWN = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")
_MAX_ROWS = 2**20


def records(file: IO[bytes], columns: Columns, limits: Limits) -> Records:
    import openpyxl  # here, since it is slow to import

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which don't matter here
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = _chosen(workbook.worksheets, columns)
        titles = listed([sheet.title for sheet in sheets])
        yield Remark(f"xlsx, sheets {titles}" if len(sheets) > 1 else f"xlsx, sheet {titles}")
        for sheet in sheets:
            yield from table_records(_lines(sheet), columns, limits, is_delimited=False)
    except EverlearnError:
        raise
    except Exception as error:  # a damaged workbook fails in any of its libraries' ways
        raise InvalidInput(
            "the file is a zip archive, but not a whole xlsx workbook; unpack it, or save it as xlsx or CSV"
        ) from error


def _chosen(sheets: list[Any], columns: Columns) -> list[Any]:
    if columns.sheets and "*" not in columns.sheets:
        by_title = {sheet.title.strip().lower(): sheet for sheet in sheets}
        for title in columns.sheets:
            if title not in by_title:
                raise InvalidInput(unknown("sheet", title, by_title))
        return [by_title[title] for title in dict.fromkeys(columns.sheets)]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    usable = [sheet for sheet in visible if _has_examples(sheet, columns)]
    if len(usable) > 1 and not columns.sheets:
        raise InvalidInput(
            f"the sheets {listed([sheet.title for sheet in usable])} each hold examples; "
            "set `columns` (--columns) to 'sheet=NAME' for one of them, or to 'sheet=*' for all",
            sheets=[sheet.title for sheet in usable],
        )
    return usable or [max(visible, key=_width)]  # whose refusal then names its columns


def _has_examples(sheet: Any, columns: Columns) -> bool:
    rows = _filled_lines(sheet)
    try:
        return bool(next(rows, None) if columns.in_order else find_header(rows, columns))
    except InvalidInput:
        return False


def _width(sheet: Any) -> int:
    return max((len(cells) for _, cells in islice(_filled_lines(sheet), ROWS_TO_JUDGE_BY)), default=0)


def _filled_lines(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    return ((number, cells) for number, cells in _cells(sheet) if any(cells))


def _lines(sheet: Any) -> Iterator[Line]:
    """Yields a sheet's rows. A cell that is merged over several rows counts in each of them."""
    merges = _merges(sheet)
    carried: dict[int, tuple[int, str]] = {}  # by column: down to which row, and what
    for number, cells in _cells(sheet):
        carried = {at: (last, cell) for at, (last, cell) in carried.items() if last >= number}
        if any(cells):
            for at, (_, cell) in carried.items():
                cells += [""] * (at + 1 - len(cells))
                cells[at] = cell
        carried |= {at: (last, cells[at]) for at, last in merges.get(number, ()) if at < len(cells)}
        yield number, cells


def _cells(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the rows short
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _MAX_ROWS:  # one far row stands for all the empty ones before it
            raise InvalidInput(f"the sheet {listed([sheet.title])} has more rows than Excel allows")
        yield number, list(map(_text, row))


def _text(cell: Any) -> str:
    if cell.data_type == "e":
        return ErrorCell(cell.value)
    return "" if cell.value is None else displayed(cell.value, cell.number_format or "")


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Finds each merge's column and last row, by its first row. openpyxl would load the whole sheet."""
    from openpyxl.utils import column_index_from_string

    merges = defaultdict(list)
    tail = b""
    with sheet._get_source() as source:
        while block := source.read(MIB):
            for column, first, last in _MERGED_DOWN.findall(tail + block):
                merges[int(first)].append((column_index_from_string(column.decode()) - 1, int(last)))
            tail = block[-64:]
    return merges
