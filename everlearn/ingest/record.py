"""What every reader of a format yields."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Record(NamedTuple):
    """One row of a file, not yet checked."""

    fields: Any  # or the InvalidInput that says why the row can't be read
    line: int | None = None
    is_named: bool = False  # whether its fields already have our names


class Remark(NamedTuple):
    """A few words for people on how the file is read, such as "semicolons"."""

    words: str
    is_on_columns: bool = False


Records = Iterator[Record | Remark]
