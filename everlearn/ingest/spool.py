"""A list that only grows, and keeps all but its last batch on disk."""

import io
import marshal
import weakref
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any, Generic, TypeVar

RowT = TypeVar("RowT", bound=tuple[str | None, ...])

_BATCH_ROWS, _BATCH_CHARS = 1_000, 500_000


class Spool(Generic[RowT]):
    """Its file has no name, so it is gone with the spool or the process, however that ends."""

    def __init__(self, make: Callable[[Any], RowT]) -> None:
        self._make = make
        self._file: IO[bytes] | None = None
        self._spans: list[tuple[int, int]] = []
        self._last: list[RowT] = []
        self._last_chars = self._length = 0

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[RowT]:
        return (row for batch in self.batches() for row in batch)

    def append(self, row: RowT) -> None:
        self._last.append(row)
        self._length += 1
        self._last_chars += sum(map(len, filter(None, row)))
        if len(self._last) == _BATCH_ROWS or self._last_chars > _BATCH_CHARS:
            self._write_out()

    def batches(self) -> Iterator[list[RowT]]:
        for start, size in self._spans:
            assert self._file
            self._file.seek(start)
            yield list(map(self._make, marshal.loads(self._file.read(size))))
        if self._last:
            yield self._last

    def _write_out(self) -> None:
        if self._file is None:
            self._file = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(0, io.SEEK_END)
        self._spans.append((start, self._file.write(marshal.dumps(list(map(tuple, self._last))))))
        self._last, self._last_chars = [], 0
