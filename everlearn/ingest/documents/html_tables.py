"""HTML tables: which of their rows are headers, which head a group, and which hold values."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from everlearn.core.errors import InvalidInput
from everlearn.ingest.documents.blocks import Block, has_header, has_value, may_be_heading, table_rows, tidy

Element = Any

_MAX_SPAN = 50  # cells that one may cover
_MAX_HEADER_ROWS, _MAX_COLUMNS, _CAPTION_CHARS = 3, 100, 200


class _Row(NamedTuple):
    cells: list[Element]
    texts: list[str]

    @property
    def is_lone(self) -> bool:
        """Whether it has a name and nothing else."""
        name = self.texts[0]
        return set(self.texts) <= {name, ""} and any(map(str.isalnum, name)) and may_be_heading(name)

    @property
    def is_marked(self) -> bool:
        return self.cells[0].getparent().getparent().tag == "thead" or all(map(_stands_out, self.cells))


def table_blocks(table: Element, text_of: Callable[[Element], str]) -> Iterator[Block]:
    lines = [cells for line in table.iter("tr") if (cells := line.xpath("th | td"))]
    rows = [row for row in map(_Row, lines, _grid(lines, text_of)) if any(row.texts)]
    if len(rows) == 1 < len(lines) and lines[0] == rows[0].cells and rows[0].is_marked:  # it heads nothing
        return
    caption = tidy(" ".join(one.text_content() for one in table.iter("caption")))[:_CAPTION_CHARS]
    title, header = "", list[str]()
    runs = [(role, [row for _, row in run]) for role, run in groupby(_roles(rows), lambda pair: pair[0])]
    for role, run in runs:
        if role == "title":
            title = run[-1].texts[0]
        elif role == "header":
            columns = zip(*(row.texts for row in run), strict=False)
            header = [" ".join(dict.fromkeys(filter(None, column))) for column in columns]
        else:
            lead = "".join(f"{name.rstrip('.:')}. " for name in (caption, title) if name)
            for block in table_rows(header, [row.texts for row in run], groups=_groups(run, len(header))):
                yield block._replace(text=lead + block.text)


def _roles(rows: list[_Row]) -> Iterator[tuple[str, _Row]]:
    """A table may start again with another header, and a row across it just above a header is a title."""
    roles = ["body"] * len(rows)
    is_wide = any(len(row.texts) > 1 for row in rows)
    start = int(len(rows) > 2 and is_wide and rows[0].is_lone and len(rows[0].cells) == 1)
    for at, row in enumerate(rows[:-1]):
        if at == start:
            names_rows = row.cells[0].tag == "th" and row.texts[0]
            is_header = row.is_marked or (not names_rows and has_header([one.texts for one in rows[at:]]))
        elif at < start or row.is_lone:
            continue
        elif at < start + _MAX_HEADER_ROWS and roles[at - 1] == "header":
            is_header = row.is_marked and not all(one.is_marked for one in rows[at:])
        else:
            is_header = _is_another_header(row, rows[start].texts if roles[start] == "header" else [])
        if is_header:
            roles[at] = "header"
            if at and roles[at - 1] == "body" and rows[at - 1].is_lone and len(rows[at - 1].cells) == 1:
                roles[at - 1] = "title"
    return zip(roles, rows, strict=True)


def _is_another_header(row: _Row, first: list[str]) -> bool:
    """A total or a row picked out in bold is not one."""
    names = row.texts[1:]
    if not names or not all(any(map(str.isalnum, name)) for name in names):
        return False
    if first and first[0] == row.texts[0] and (first[0] or row.is_marked):
        return True
    is_tagged = all(cell.tag == "th" for cell in row.cells if cell.text_content().strip())
    return (is_tagged and not any(map(has_value, names))) or (row.is_marked and names == first[1:])


def _groups(rows: list[_Row], width: int) -> set[int]:
    """A name beside empty cells heads other rows only if it is set apart, or if they need it to differ."""
    full = [row for row in rows if not row.is_lone]
    names_repeat = len({row.texts[0] for row in full}) < len(full)
    are_plain = not all(_stands_out(row.cells[0]) for row in full)
    return {
        at
        for at, row in enumerate(rows[:-1])
        if row.is_lone
        and max(width, len(row.texts), len(rows[at + 1].texts)) > 1
        and not any(cell.xpath(".//img | .//i | .//span") for cell in row.cells[1:])  # an unnamed icon
        and (len(row.cells) == 1 or names_repeat or (are_plain and _stands_out(row.cells[0])))
    }


def _stands_out(cell: Element) -> bool:
    bold = "".join(cell.xpath(".//text()[ancestor::b or ancestor::strong]"))
    return bool(cell.tag == "th" or tidy(bold) == tidy(cell.text_content()))


def _grid(lines: list[list[Element]], text_of: Callable[[Element], str]) -> list[list[str]]:
    """Gives each row's texts. A cell that covers several places is in each."""
    grid: list[dict[int, str]] = [{} for _ in lines]
    for at, cells in enumerate(lines):
        column = 0
        for cell in cells:
            while column in grid[at]:
                column += 1
            if column >= _MAX_COLUMNS:
                raise InvalidInput(f"a table has more than {_MAX_COLUMNS} columns")
            text = text_of(cell)
            for row in grid[at : at + _span(cell, "rowspan")]:
                row.update(dict.fromkeys(range(column, column + _span(cell, "colspan")), text))
    return [[row.get(column, "") for column in range(max(row) + 1)] for row in grid]


def _span(cell: Element, name: str) -> int:
    given = cell.get(name, "").strip()[:4]
    return min(max(int(given), 1), _MAX_SPAN) if given.isdecimal() else 1
