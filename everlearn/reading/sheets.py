"""The two binary formats: xlsx and Parquet. Their libraries are slow to import, and so wait until needed."""

import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from typing import IO, Any

from everlearn.errors import EverlearnError, InvalidInput, TooLarge
from everlearn.reading.columns import Columns, listed
from everlearn.reading.record import Record, Records, Remark
from everlearn.reading.tables import Line, find_header, table_records
from everlearn.settings import Limits


def xlsx_records(file: IO[bytes], columns: Columns, limits: Limits) -> Records:
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), limits)
        with warnings.catch_warnings(action="ignore"):  # about styles, which don't matter here
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        usable = [sheet for sheet in sheets if _has_examples(sheet, columns)] or sheets[:1]
        if len(usable) > 1:
            raise InvalidInput(
                f"the sheets {listed([sheet.title for sheet in usable])} each hold examples; keep one"
            )
        yield Remark(f"xlsx, sheet {listed([usable[0].title])}")
        yield from table_records(_lines(usable[0]), columns)
    except EverlearnError:
        raise
    except Exception as error:  # a damaged workbook fails in any of its libraries' ways
        raise InvalidInput("the file is a zip archive, but not a whole xlsx workbook") from error


def parquet_records(file: IO[bytes], limits: Limits) -> Records:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        _check_size(
            sum(table.metadata.row_group(group).total_byte_size for group in range(table.num_row_groups)),
            limits,
        )
        yield Remark("Parquet")
        size = 0
        for batch in table.iter_batches(batch_size=256):
            _check_size(size := size + batch.nbytes, limits)  # one stored value may fill a million rows
            yield from map(Record, batch.to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InvalidInput("the Parquet file is truncated or damaged") from error


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.max_upload_bytes:
        raise TooLarge(f"the file decompresses to more bytes than {limits.cite('max_upload_bytes')}")


def _has_examples(sheet: Any, columns: Columns) -> bool:
    rows = (line for line in _lines(sheet) if isinstance(line[1], list) and any(line[1]))
    try:
        return bool(next(rows, None) if columns.in_order else find_header(rows, columns))
    except InvalidInput:
        return False


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the rows short
    for number, row in enumerate(sheet.iter_rows(), 1):
        if errors := [cell.value for cell in row if cell.data_type == "e"]:
            yield number, InvalidInput(f"a cell holds the error {errors[0]}")
        else:
            yield number, [_shown(cell.value, cell.number_format or "") for cell in row]


def _shown(value: Any, number_format: str) -> str:
    """As its author saw it, where that matters to a label or a price: 007 and 12.50."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and number_format and set(number_format) <= {"0", "."}:
        return f"{value:0{len(number_format)}.{len(number_format.partition('.')[2])}f}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return (
        "" if value is None else str(value).replace("_x000D_", "")
    )  # how a workbook spells a carriage return
