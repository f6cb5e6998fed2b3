"""Tables: finds the header past titles and empty rows, and then the rows. Every cell stays text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile
from statistics import mode
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.ingest.annotations import ONLY_SPANS
from everlearn.ingest.columns import (
    HOW_TO_NAME,
    NEEDED,
    Columns,
    Places,
    is_complete,
    known_fields,
    listed,
    names_its_fields,
    picked,
    plain_name,
    source_names,
    sources,
)
from everlearn.ingest.escapes import exported_fields, is_escaped_column
from everlearn.ingest.python_cells import as_json
from everlearn.ingest.record import Record, Records, Remark
from everlearn.kinds import KINDS, PASSAGE_FIELDS

Line = tuple[int | None, list[str] | InvalidInput]

ROWS_TO_JUDGE_BY = 30
SAMPLE_COLUMNS, SAMPLE_CHARS = 100, 200
MAX_COLUMNS = 16_384  # as in Excel
_JSON_FIELDS = {field for spec in KINDS.values() for field in spec.json_fields}
_RULE = re.compile(r"\s*+:?(?:-{3,}+|={3,}+):?\s*+")  # under a header, in Markdown or a database's output
_SPANS = re.compile(r"""\[\{["'](?:start|end)["']: ?\d.*["']labels["']|\[\[\d+, ?\d+, ?["']""")


class ErrorCell(str):
    """A workbook's error, such as #N/A. It spoils its row only in a column that is used."""


def table_records(
    lines: Iterable[Line], columns: Columns, limits: Limits, is_delimited: bool = True
) -> Records:
    """Finds a table's header, and yields a record for each row below it."""
    rows: Iterator[Line]
    rows = (line for line in lines if isinstance(line[1], InvalidInput) or any(map(str.strip, line[1])))
    top = list(islice(rows, ROWS_TO_JUDGE_BY))
    yield Remark("", first_rows=tuple(_cut_short(cells) for _, cells in top if isinstance(cells, list)))
    rows = chain(top, rows)
    header = list(columns.in_order) or find_header(rows, columns)
    if any(map(is_escaped_column, header)):
        yield from _exported_records(header, rows, limits, is_delimited)
    else:
        yield from _records_below(header, rows, columns, is_delimited)


def _records_below(
    header: list[str], rows: Iterator[Line], columns: Columns, is_delimited: bool, is_top: bool = True
) -> Records:
    first = list(islice(rows, ROWS_TO_JUDGE_BY))
    spans_at = None if columns.in_order else _column_of_spans(header, first, columns)
    if spans_at is not None:
        columns = replace(columns, by_name=(*columns.by_name, ("entities", plain_name(header[spans_at]))))
    places = columns.places(header)
    if not is_complete(places):
        raise InvalidInput(
            f"`columns` must name {NEEDED}" if spans_at is None else f"the table: {ONLY_SPANS}"
        )
    names = None if columns.in_order else header
    yield Remark(sources(places, names), is_on_columns=True)

    named = source_names(places, names)
    usual_width = mode([len(cells) for _, cells in first if isinstance(cells, list)] or [0])
    table = _Table(header, places, usual_width if is_delimited else None, bool(columns.in_order))
    may_gain_spans = is_top and "label" in places and "entities" not in places
    for number, cells in (rows := chain(first, rows)):
        if isinstance(cells, InvalidInput):
            yield _unread_record(cells, number)
        elif may_gain_spans and table.has_unused_spans(cells):  # the first rows had none
            yield from _records_below(header, chain([(number, cells)], rows), columns, is_delimited, False)
        elif not table.is_decoration(cells):
            if spans_at is not None and spans_at < len(cells):
                cells[spans_at] = cells[spans_at] or "[]"  # the annotator saw none
            yield Record(table.fault(cells) or table.fields(cells), number, True, sources=named)


def _exported_records(header: list[str], rows: Iterator[Line], limits: Limits, is_delimited: bool) -> Records:
    """Reads a table that we wrote. Its rows may be of several forms, so each is read as a JSON row is."""
    every_column: Places = {name: (at,) for at, name in enumerate(header)}
    table = _Table(header, every_column, len(header) if is_delimited else None, is_headless=False)
    for number, cells in rows:
        if isinstance(cells, InvalidInput):
            yield _unread_record(cells, number)
        elif cells != header and not (len(cells) == 1 and table.is_decoration(cells)):
            yield Record(table.fault(cells) or exported_fields(header, cells, _JSON_FIELDS, limits), number)


def _unread_record(fault: InvalidInput, number: int | None) -> Record:
    if fault.members.get("spans_lines"):
        raise InvalidInput(f"line {number}: {fault}")
    return Record(fault, number)


def _cut_short(cells: list[str]) -> tuple[str, ...]:
    return tuple(cell[:SAMPLE_CHARS] for cell in cells[:SAMPLE_COLUMNS])


def _column_of_spans(header: list[str], rows: list[Line], columns: Columns) -> int | None:
    """Finds spans by their cells, since Label Studio's column for them has any name, and mostly `label`."""
    plain = list(map(plain_name, header))
    named = {name for _, name in columns.by_name}
    found = (
        at
        for _, cells in rows
        if isinstance(cells, list)
        for at, (name, cell) in enumerate(zip(plain, cells, strict=False))
        if _SPANS.match(cell) and name not in named
    )
    return None if "entities" in (*plain, *dict(columns.by_name), *columns.ignored) else next(found, None)


def find_header(rows: Iterator[Line], columns: Columns) -> list[str]:
    """Takes rows up to and including the header, and returns it."""
    seen = []
    for _, cells in islice(rows, ROWS_TO_JUDGE_BY):
        if isinstance(cells, list):
            if is_header(cells, columns):
                return cells
            seen.append(cells)
    widest = max(seen, key=lambda cells: sum(map(bool, cells)), default=[])
    closest = max([widest, *seen], key=lambda cells: len(known_fields(cells)))
    if len(widest) < 2 and not known_fields(closest):
        raise InvalidInput(
            f"the file starts with {listed(widest)}: it is not JSON, or a table of two columns or more"
        )
    if known_fields(closest) or columns.by_name:
        raise InvalidInput(f"{columns.lacking(closest)}; the header has {listed(closest)}; {HOW_TO_NAME}")
    raise InvalidInput(
        f"no row names the columns that are needed ({NEEDED}); the first has {listed(widest)}; {HOW_TO_NAME}"
    )


def is_header(cells: list[str], columns: Columns) -> bool:
    try:
        return (
            len(cells) <= MAX_COLUMNS
            and sum(map(len, cells)) < 100_000
            and is_complete(columns.places(cells))
        )
    except InvalidInput:
        return True  # an ambiguous one, which is reported once it is used


def filled_width(cells: list[str]) -> int:
    """Counts a row's cells up to the last that is not blank."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


class _Table:
    def __init__(self, header: list[str], places: Places, usual_width: int | None, is_headless: bool) -> None:
        self._width = len(header)
        self._places = places
        self._usual_width = usual_width  # None in a workbook, where no separator can shift a cell
        self._is_headless = is_headless
        self._used = [at for where in places.values() for at in where]
        self._unused = sorted(set(range(len(header))).difference(self._used))
        self._names = {at: plain_name(header[at]) for at in self._used}

    def is_decoration(self, cells: list[str]) -> bool:
        """Tells whether a row is a comment, a Markdown fence, a rule, or the header again."""
        if len(cells) == 1:
            is_comment = self._width > 1 and cells[0].startswith("#")
            return is_comment or cells[0].startswith("```") or not cells[0].strip("-+=\x1a ")
        if all(_RULE.fullmatch(cell) for cell in cells if cell.strip()):
            return True
        if max(self._used) >= len(cells):
            return False
        if self._is_headless:
            return names_its_fields(picked(self._places, cells))
        return all(plain_name(cells[at][:1000]) == name for at, name in self._names.items())

    def has_unused_spans(self, cells: list[str]) -> bool:
        return any(_SPANS.match(cells[at]) for at in takewhile(len(cells).__gt__, self._unused))

    def fault(self, cells: list[str]) -> InvalidInput | None:
        if len(cells) > self._width and self._is_shifted(cells):
            advice = "give each a name or `-` in `columns`, and " if self._is_headless else ""
            return InvalidInput(
                f"it has {len(cells)} cells for {self._width} columns; "
                f"{advice}quote a text that holds the separator"
            )
        for at in self._used:
            if at < len(cells) and isinstance(cells[at], ErrorCell):
                return InvalidInput(f"a cell holds the error {cells[at]}")
        return None

    def fields(self, cells: list[str]) -> dict[str, Any]:
        # A workbook leaves out the empty cells at a row's end. In text, a short row lacks them.
        left_out = "" if self._usual_width is None else None
        fields = picked(self._places, [*cells, *[left_out] * (self._width - len(cells))])
        for name in fields.keys() & _JSON_FIELDS:
            cell = fields[name]
            # A quotation from the row's passage is text, whatever it looks like.
            if cell and not any(cell in (fields.get(passage) or "") for passage in PASSAGE_FIELDS):
                fields[name] = as_json(cell)
        return fields

    def _is_shifted(self, cells: list[str]) -> bool:
        """Tells whether a separator in a text has pushed later cells along, even into a spare column."""
        if self._usual_width is None:
            return False
        fills_a_spare_column = len(cells) > self._usual_width and filled_width(cells) > max(self._used) + 1
        return filled_width(cells) > self._width or fills_a_spare_column
