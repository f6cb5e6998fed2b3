"""A file's first cells as they stand, so that a person can say which column holds what."""

import json
from contextlib import suppress
from typing import Any, Self

from everlearn.core.errors import InvalidInput
from everlearn.core.reports import TableSample
from everlearn.ingest.columns import Columns, known_fields
from everlearn.ingest.record import Records, Remark
from everlearn.ingest.tables import SAMPLE_CHARS, SAMPLE_COLUMNS, is_header

_ROWS = 5


class Sampler:
    """Keeps the first cells of the records that pass through it. A refusal raised within it gains them."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._table: list[list[str]] = []
        self._objects: list[dict[str, str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, InvalidInput) and (sample := self.sample()):
            error.members["table"] = sample.model_dump()

    def watch(self, records: Records) -> Records:
        for record in records:
            if isinstance(record, Remark):
                self._table = self._table or [list(map(_shown, cells)) for cells in record.first_rows]
            elif len(self._objects) < _ROWS and not record.is_named and isinstance(record.fields, dict):
                pairs = list(record.fields.items())[:SAMPLE_COLUMNS]
                self._objects.append({_shown(name): _shown(value) for name, value in pairs})
            yield record

    def sample(self) -> TableSample | None:
        """Gives None for a format whose fields are fixed, such as a bot's export."""
        if self._table:
            names, *rows = self._table[self._header_at() :][: _ROWS + 1]
        elif self._objects:
            names = list(dict.fromkeys(name for one in self._objects for name in one))[:SAMPLE_COLUMNS]
            rows = [[one.get(name, "") for name in names] for one in self._objects]
        else:
            return None
        fields: dict[int, str] = {}
        with suppress(InvalidInput):  # two columns could be one field, which the refusal says
            fields = {at: field for field, where in self._columns.places(names).items() for at in where}
        return TableSample(
            names=names,
            fields=[fields.get(at) for at in range(len(names))],
            rows=rows,
            is_table=bool(self._table),
        )

    def _header_at(self) -> int:
        """Takes the header that the reader takes, or else the likeliest row below any titles."""

        def likelihood(at: int) -> tuple[bool, bool, bool]:
            cells = self._table[at]
            is_row = sum(bool(cell.strip()) for cell in cells) > 1
            return is_header(cells, self._columns), is_row, len(known_fields(cells)) > 1

        return 0 if self._columns.in_order else max(range(len(self._table)), key=likelihood)


def _shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text[:SAMPLE_CHARS].encode(errors="replace").decode()
