"""What every reader of a document gives: its headings, paragraphs and table rows, in order."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from operator import not_
from typing import Literal, NamedTuple

from everlearn.core.errors import InvalidInput

MINOR_HEADING = 7  # the level of a line that only looks like a heading

_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f\xad\u200b\ufeff]")
_BULLET = re.compile(r"(?:[-*•·▪◦‣–]|\d{1,2}[.)])\s")
_LABELLED = re.compile(r"[^\W\d][^:.]{0,30}:\s")
_MAX_GROWTH = 200
_FULL_LINE_CHARS = 55
_HEADING_WORDS, _HEADING_CHARS, _HEADER_CHARS = 12, 120, 60
_FIGURE = re.compile(r"[^\w\s]\s?\d|\d\s?[^\w\s]|^\d{1,3}$")  # such as a price or a time, but not a year
_VALUE = re.compile(r"^\W*(?!(?:19|20)\d\d\b)\d|[£$€¥@]|\d[%:.,]\d?")
_PRICE = re.compile(r"[£$€¥₹]\s?\d|\d\s?[£$€¥₹]|^[\d.,]+(?: ?[A-Z]{3}\b|$)|^[A-Z]{3} [\d.,]+$")
_PRICE_WORDS = 5


class Block(NamedTuple):
    text: str
    kind: Literal["text", "heading", "item", "row", "end"] = "text"  # an end closes the headings of its level
    level: int = 0  # of a heading, or how deep in a list, from 1
    page: int = 0


@dataclass
class Document:
    """A file's content, and what it says of itself."""

    blocks: list[Block] = field(default_factory=list)
    title: str = ""
    url: str = ""
    unread_pages: list[int] = field(default_factory=list)  # those that are only a picture


def tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def is_item(line: str) -> bool:
    return bool(_BULLET.match(line))


def without_bullet(line: str) -> str:
    return line[bullet.end() :] if (bullet := _BULLET.match(line)) else line


def has_value(text: str) -> bool:
    return bool(_VALUE.search(text))


def is_price(text: str) -> bool:
    return len(text.split()) <= _PRICE_WORDS and bool(_PRICE.search(text))


def goes_on(last: str, line: str) -> bool:
    """Whether a line was broken from the last only for its width."""
    stands_alone = is_item(line) or _LABELLED.match(line)
    return not stands_alone and (line[0].islower() or len(last) >= _FULL_LINE_CHARS)


def may_be_heading(text: str) -> bool:
    is_short = len(text.split()) <= _HEADING_WORDS and len(text) <= _HEADING_CHARS and "\n" not in text
    return is_short and not text.endswith((".", ",", ";", "!", "。")) and not _FIGURE.search(text)


def unwrapped(lines: Iterable[str]) -> str:
    """Joins the lines that were broken only for their width, and keeps the other breaks."""
    parts: list[str] = []
    last = ""
    for line in filter(None, map(tidy, lines)):
        parts += [(" " if goes_on(last, line) else "\n") if last else "", line]
        last = line
    return "".join(parts)


def has_header(rows: Sequence[Sequence[str]]) -> bool:
    """Guesses, for a table that marks none, whether its first row names the columns.

    Two columns are as often names and values, so there the values below must be of another sort.
    """
    first, *others = rows
    names_only = all(len(cell) <= _HEADER_CHARS and not _VALUE.search(cell) for cell in first)
    has_values = 2 * sum(bool(_VALUE.search(" ".join(row[1:]))) for row in others) > len(others)
    is_named = names_only and all(first[1:]) and not first[0].endswith(":")
    return bool(others) and is_named and (len(first) > 2 or has_values)


def table_rows(
    header: Sequence[str], rows: Iterable[Sequence[str]], page: int = 0, groups: Container[int] | None = None
) -> Iterator[Block]:
    """Words each row with its columns' names, so that it can be read with no other.

    `groups` are the rows that head those below them, where the format tells.
    """
    group, rows = "", _with_names_repeated(list(rows))
    # With no header, a first row of plain words may still be one. Repeating it is true either way.
    is_plain = not header and len(rows) > 1 and all(map(may_be_heading, rows[0])) and all(rows[0])
    lead = _worded([], rows[0]) + "\n" if is_plain and not _VALUE.search(" ".join(rows[0][1:])) else ""
    room = _MAX_GROWTH * (sum(map(len, {cell for cells in (header, *rows) for cell in cells})) + len(rows))
    for at, cells in enumerate(rows):
        room -= sum(map(len, [lead, group, *cells, *header]))
        if room < 0:
            raise InvalidInput("a table's headers or merged cells are too long to repeat in each of its rows")
        filled = list(dict.fromkeys(filter(None, cells)))
        is_lone = len(filled) == 1 and len(cells) > 1 and cells[0] and may_be_heading(filled[0])
        if is_lone if groups is None else at in groups:
            group = filled[0]  # a row across the table, which heads those below it
        elif filled and list(cells) != list(header):
            yield Block(
                lead * bool(at) + f"{group}. " * bool(group) + _worded(header, cells, bool(lead)),
                "row",
                page=page,
            )


def _with_names_repeated(rows: list[Sequence[str]]) -> list[Sequence[str]]:
    """An empty first cell stands for the one above, if the row could not be told from another without it."""
    seconds = Counter(cells[1] for cells in rows if len(cells) > 2 and cells[1])
    for at, cells in enumerate(rows):
        if at and len(cells) > 2 and not cells[0] and seconds[cells[1]] > 1:
            rows[at] = [rows[at - 1][0], *cells[1:]]
    return rows


def _worded(header: Sequence[str], cells: Sequence[str], keeps_places: bool = False) -> str:
    """`keeps_places` marks empty cells, for a row whose values are known only by their order."""
    if not any(header):
        first, *others = dropwhile(not_, cells)
        others = list(dropwhile(first.__eq__, others))  # a merged cell is in each of its places
        if len(set(others)) == 1:
            others = others[:1]
        values = "; ".join(cell or "–" for cell in others if cell or keeps_places)
        return f"{first.rstrip(':')}: {values}" if any(others) else first
    names = [*header, *[""] * (len(cells) - len(header))]
    named = (
        f"{name.rstrip(':')}: {cell}" if name else cell
        for name, cell in zip(names, cells, strict=False)
        if cell
    )
    return "; ".join(named)
