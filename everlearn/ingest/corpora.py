"""Finds the rows in JSON that is not a plain list of them: data frames, and published corpora."""

import re
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.ingest.annotations import with_usual_names
from everlearn.ingest.columns import NO_COLUMNS, is_complete, listed
from everlearn.ingest.record import Record, Remark
from everlearn.kinds import KINDS

_CORPORA = {marker: corpus for spec in KINDS.values() for marker, corpus in spec.corpora.items()}
_RNNLG_ACT = re.compile(r"\s*+\??\w++\s*+\(.*\)\s*+", re.DOTALL)


def rows_of(members: dict[str, Any]) -> list[Any]:
    """Finds the rows of an object that has no list of them under a usual name. Mostly it is a row itself."""
    places = NO_COLUMNS.places(list(members))
    columns = [list(cells.values()) if isinstance(cells, dict) else cells for cells in members.values()]
    is_data_frame = is_complete(places) and all(isinstance(cells, list) for cells in columns)
    if is_data_frame and len(set(map(len, columns))) == 1:
        return [dict(zip(members, cells, strict=True)) for cells in zip(*columns, strict=True)]
    if not places and members and all(isinstance(row, dict) for row in members.values()):
        return list(members.values())  # rows by their ids
    lists = [name for name, rows in members.items() if isinstance(rows, list)]
    if places or not lists or _CORPORA.keys() & lists:
        return [members]
    if len(lists) > 1:
        raise InvalidInput(f"the JSON has the lists {listed(lists)}; call the one with the rows `examples`")
    return list(members[lists[0]])


def flattened(row: Any, line: int | None) -> list[Record | Remark]:
    """Gives the examples that are nested in one of a file's rows. Most rows are one, as they stand."""
    is_short_list = isinstance(row, list) and len(row) in (2, 3)  # a third cell is a baseline's wording
    if is_short_list and all(isinstance(cell, str) for cell in row) and _RNNLG_ACT.fullmatch(row[0]):
        return [Remark("RNNLG rows"), Record({"act": row[0], "text": row[1]}, line, True)]
    if not isinstance(row, dict):
        return [Record(row, line)]
    if "text" in row:
        return [Record(with_usual_names(row), line)]
    if list(row) == ["header"]:  # MRQA's first line
        return []
    for marker, (name, rows_in) in _CORPORA.items():
        if isinstance(row.get(marker), list):
            try:
                return [Remark(f"{name}s"), *(Record(fields, line, True) for fields in rows_in(row))]
            except (LookupError, TypeError, AttributeError, ValueError, OverflowError, InvalidInput) as error:
                cause = f"{error} is missing" if isinstance(error, KeyError) else "a field has another form"
                return [Record(InvalidInput(f"it looks like a {name}, but {cause}"), line)]
    return [Record(with_usual_names(row), line)]
