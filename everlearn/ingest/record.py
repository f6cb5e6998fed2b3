"""What every reader of a format yields."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from everlearn.core.errors import InvalidInput


class NotOneLabel(InvalidInput):
    """A row has no label yet, or several. It is skipped, but is no sign that the file was misread."""


class Record(NamedTuple):
    """One row of a file, not yet checked."""

    fields: Any  # or the InvalidInput that says why the row can't be read
    line: int | None = None
    is_named: bool = False  # whether its fields already have our names
    where: str = ""  # helps to find a row that has no line
    sources: Mapping[str, str] = {}  # a table's own name for each field, quoted


class Remark(NamedTuple):
    """A few words for people on how the file is read, such as "semicolons"."""

    words: str
    is_on_columns: bool = False
    first_rows: tuple[tuple[str, ...], ...] = ()  # a table's, cut short, in a remark with no words


Records = Iterator[Record | Remark]
