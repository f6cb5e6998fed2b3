"""Finds the cells in a table's row, as a document's reader words it: `Card: Gold; Yearly fee: £95`."""

import re
from typing import NamedTuple

from everlearn.qa.rows import FaqEntry, Passage

_NAMED = re.compile(r"; ([^;\n]{1,120}?): (?=\S)")
_MAX_KEY_CHARS = 200


class Cell(NamedTuple):
    name: str  # of its column
    start: int  # of its value
    end: int
    alone: str  # the row with no other cell but its first, which says what the row is about


def cells_of(source: Passage | FaqEntry) -> list[Cell]:
    """Gives the cells after the first, or none if the source is no row with named columns."""
    if not isinstance(source, Passage) or not source.is_table_row:
        return []
    passage = source.passage
    line = passage.rfind("\n") + 1
    names = list(_NAMED.finditer(passage, line))
    if not names or names[0].start() - line > _MAX_KEY_CHARS:
        return []
    key, ends = passage[: names[0].start()], [*(one.start() for one in names[1:]), len(passage)]
    return [
        Cell(one[1], one.end(), end, key + passage[one.start() : end])
        for one, end in zip(names, ends, strict=True)
    ]


def first_cell(passage: str, cells: list[Cell]) -> tuple[int, int]:
    """Gives the place of the value that names the row."""
    line, end = passage.rfind("\n") + 1, passage.rindex(f"; {cells[0].name}: ", 0, cells[0].start)
    name = passage.find(": ", line, end)
    return line if name < 0 else name + 2, end
