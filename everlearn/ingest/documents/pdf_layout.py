"""From a PDF's lines to its headings, paragraphs and table rows."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from everlearn.ingest.documents.blocks import (
    MINOR_HEADING,
    Block,
    has_header,
    is_item,
    may_be_heading,
    table_rows,
    unwrapped,
)

_HEADING_SIZE = 1.12  # times the body's
_HEADING_CHARS = 150
_PARAGRAPH_GAP = 0.25  # in letter sizes, beyond the usual gap between lines
_ROW_GAP, _WRAP_GAP = 2.5, 0.7
_CELL_LINES, _CELL_SHARE = 6, 0.4  # a longer or wider one is a column of text
_ENDS = (".", "?", "!", ":", "。", '"', "”", ")")


class Cell(NamedTuple):
    """Words with no wide gap between them."""

    text: str
    left: float
    right: float


class Line(NamedTuple):
    cells: list[Cell]
    page: int
    top: float
    bottom: float
    size: float
    is_bold: bool
    table: Hashable = None  # shared by the rows of a table with ruled lines

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


def blocks_of(lines: Sequence[Line]) -> list[Block]:
    lines = _with_wrapped_cells_joined(lines)
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text) * bool(line.size)
    body = max(sizes, key=sizes.__getitem__, default=0)
    levels = sorted((size for size in sizes if size > _HEADING_SIZE * body), reverse=True)
    blocks: list[Block] = []
    header: list[str] = []  # of the table before, which may go on over the page
    for group, is_table in _groups(lines, _usual_gap(lines, body)):
        if is_table:
            rows = _rows(group)
            goes_on = bool(blocks) and blocks[-1].kind == "row" and blocks[-1].page < group[0].page
            if not (goes_on and len(header) == len(rows[0])):
                header = rows[0] if has_header(rows) or (group[0].is_bold and len(rows) > 1) else []
            blocks += table_rows(header, rows, group[0].page)
        else:
            blocks.append(_text_block(group, levels))
    return blocks


def _with_wrapped_cells_joined(lines: Sequence[Line]) -> list[Line]:
    """A table is written cell by cell: after a cell of several lines, the text goes up and to the right."""
    joined: list[Line] = []
    edges = [edge for line in lines for cell in line.cells for edge in cell[1:]]
    widest = _CELL_SHARE * (max(edges, default=0) - min(edges, default=0))
    for line in lines:
        if len(joined) > 1 and _opens_first_cell(joined[-2], joined[-1], line):
            above = joined.pop()
            cell = line.cells[0]._replace(text=f"{above.text} {line.cells[0].text}")
            line = line._replace(cells=[cell, *line.cells[1:]], top=above.top)
        start = _start_of_cell_before(joined, line)
        if start is None or joined[start].cells[-1].right - joined[start].cells[-1].left > widest:
            joined.append(line)
            continue
        first, *rest = joined[start:]
        parts = [first.cells[-1], *(one.cells[0] for one in rest)]
        cell = Cell(" ".join(part.text for part in parts), parts[0].left, max(part.right for part in parts))
        bottom = max(one.bottom for one in (*joined[start:], line))
        joined[start:] = [first._replace(cells=[*first.cells[:-1], cell, *line.cells], bottom=bottom)]
    return joined


def _opens_first_cell(row: Line, above: Line, line: Line) -> bool:
    """Tells whether a lone line between two rows is the top of the lower one's first cell."""
    if (
        len(above.cells) > 1
        or min(len(row.cells), len(line.cells)) < 2
        or line.table
        or row.page != line.page
    ):
        return False
    is_in_column = _overlap(above.cells[0], line.cells[0]) > 0 and above.cells[0].right < line.cells[1].left
    is_nearer = line.top - above.bottom < min(above.top - row.bottom, _WRAP_GAP * line.size)
    return is_in_column and is_nearer and above.is_bold == line.is_bold


def _start_of_cell_before(lines: Sequence[Line], line: Line) -> int | None:
    def is_beside(other: Line) -> bool:
        return other.page == line.page and not other.table and other.cells[-1].right < line.cells[0].left

    if not lines or line.table or not is_beside(lines[-1]) or line.top >= lines[-1].bottom:
        return None
    at = len(lines) - 1
    while at and len(lines[at].cells) == 1 and is_beside(above := lines[at - 1]):
        is_stacked = lines[at].top - above.bottom < _WRAP_GAP * line.size
        if (
            not is_stacked
            or _overlap(above.cells[-1], lines[at].cells[0]) <= 0
            or above.size != lines[at].size
        ):
            break
        at -= 1
    is_one_row = len(lines) - at <= _CELL_LINES and lines[at].top - line.top < _CELL_LINES * line.size / 2
    return at if is_one_row else None


def _usual_gap(lines: Sequence[Line], body: float) -> float:
    """Measures the gap between the lines of a paragraph: those whose sentence goes on."""
    pairs = pairwise(lines)
    gaps = Counter(round(new.top - old.bottom) for old, new in pairs if new.text[:1].islower())
    return max((gap for gap in gaps if -body < gap < 2 * body), key=gaps.__getitem__, default=0.3 * body)


def _groups(lines: Sequence[Line], usual_gap: float) -> Iterator[tuple[Sequence[Line], bool]]:
    """Yields each table's and each paragraph's lines, and whether they are a table."""
    at = 0
    while at < len(lines):
        end = _table_end(lines, at)
        is_table = end > at
        if not is_table:
            end = at + 1
            while end < len(lines) and _joins(lines[end - 1], lines[end], usual_gap):
                if _table_end(lines, end) > end:
                    break
                end += 1
        yield lines[at:end], is_table
        at = end


def _table_end(lines: Sequence[Line], start: int) -> int:
    """Finds the end of the table that starts here, if one does: lines whose cells stand under each other."""
    first, end = lines[start], start + 1
    if first.table:
        while end < len(lines) and (lines[end].table, lines[end].page) == (first.table, first.page):
            end += 1
        return end
    if len(first.cells) < 2 or is_item(f"{first.cells[0].text} "):
        return start
    last_row = start
    while end < len(lines) and _is_under(lines[end], lines[end - 1], first):
        is_wrapped = lines[end].top - lines[end - 1].bottom < _WRAP_GAP * lines[end].size
        if len(lines[end].cells) > 1 or (is_wrapped and last_row > start):
            last_row = end
        elif not is_wrapped:
            break
        end += 1
    return last_row + 1 if last_row > start else start


def _is_under(line: Line, last: Line, first: Line) -> bool:
    is_near = line.page == last.page and not line.table and line.top - last.bottom < _ROW_GAP * line.size
    return is_near and all(sum(_overlap(cell, top) > 0 for top in first.cells) <= 1 for cell in line.cells)


def _overlap(one: Cell, other: Cell) -> float:
    return min(one.right, other.right) - max(one.left, other.left)


def _rows(lines: Sequence[Line]) -> list[list[str]]:
    """Puts each cell in its column. A line that lacks the first, or has only one, is part of a row."""
    if lines[0].table:
        return [[cell.text for cell in line.cells] for line in lines]
    columns = max(lines, key=lambda line: len(line.cells)).cells
    rows: list[list[str]] = []
    for line in lines:
        places = [max(range(len(columns)), key=lambda at: _overlap(one, columns[at])) for one in line.cells]
        if not rows or (0 in places and len(places) > 1):
            rows.append([""] * len(columns))
        for at, cell in zip(places, line.cells, strict=True):
            rows[-1][at] = f"{rows[-1][at]} {cell.text}".strip()
    return rows


def _joins(last: Line, line: Line, usual_gap: float) -> bool:
    if (last.size, last.is_bold) != (line.size, line.is_bold) and not line.text[:1].islower():
        return False
    if line.page != last.page or line.top < last.top:  # the next page or column
        return not last.text.endswith(_ENDS) and not line.text[:1].isupper() and not is_item(line.text)
    return line.top - last.bottom < max(usual_gap, 0) + _PARAGRAPH_GAP * line.size and not is_item(line.text)


def _text_block(lines: Sequence[Line], levels: list[float]) -> Block:
    first = lines[0]
    joined = " ".join(line.text for line in lines)
    if first.size in levels and len(joined) <= _HEADING_CHARS:
        return Block(joined, "heading", min(levels.index(first.size) + 1, MINOR_HEADING - 1), first.page)
    if all(line.is_bold for line in lines) and may_be_heading(joined):
        return Block(joined, "heading", MINOR_HEADING, first.page)
    width = max(line.cells[-1].right - line.cells[0].left for line in lines)
    runs = [[first.text]]  # of lines that were broken only for their width
    for last, line in pairwise(lines):
        room = width - (last.cells[-1].right - last.cells[0].left)
        if last.text.endswith("-") and last.text[-2:-1].isalpha() and line.text[:1].islower():
            runs[-1][-1] += line.text  # the hyphen stays, since the word may have one of its own
        elif room > (len(line.text.split()[0]) + 4) * line.size:
            runs.append([line.text])
        else:
            runs[-1].append(line.text)
    return Block("\n".join(map(unwrapped, runs)), "item" if is_item(joined) else "text", page=first.page)
