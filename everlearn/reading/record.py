"""What every reader of a format yields."""

from typing import Any, NamedTuple


class Record(NamedTuple):
    fields: Any  # or the InvalidInput that says why the row can't be read
    line: int | None = None
    is_named: bool = False  # whether its fields already have our names
