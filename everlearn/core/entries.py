"""Checked rows on their way to the store: one as an `Entry`, and a file's worth as an `Upload`."""

import hashlib
import io
import json
import marshal
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple, Self

from everlearn.core.examples import Example, Kind
from everlearn.core.reports import Problem, RowCounts
from everlearn.core.text import checked_unicode, folded, without_end_marks

_BATCH_ROWS = 1_000
_BATCH_CHARS = 500_000
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class Entry(NamedTuple):
    """An example, ready to store."""

    digest: str
    content: str
    text: str  # what it is searched and forgotten by
    label: str | None
    position: int | None = None  # from 1, among its upload's rows
    line: int | None = None
    is_reference: bool = False  # as `KindSpec` has it. Such a row is never held out

    @classmethod
    def of(cls, example: Example, position: int | None = None, line: int | None = None) -> Self:
        content = checked_unicode(_ENCODER.encode(example.to_json()))
        digest = hashlib.sha256(content.encode()).hexdigest()[:32]
        return cls(digest, content, folded(example.text), example.label, position, line)

    def columns(self) -> dict[str, Any]:
        """Gives what is stored of the row itself, whichever upload brought it."""
        own = {"digest": self.digest, "content": self.content, "text": self.text, "label": self.label}
        return own | {"text_hash": text_hash(self.text)}


def text_hash(folded_text: str) -> int:
    """Gives the number by which the store finds the rows for one text."""
    return zlib.crc32(without_end_marks(folded_text).encode())


class Spool:
    """A list of entries that keeps all but its last batch in a nameless file, which ends with the process."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(1)  # noqa: SIM115  # it reaches the disk with its first batch
        weakref.finalize(self, self._file.close)
        self._spans: list[tuple[int, int]] = []
        self._last: list[Entry] = []
        self._last_chars = self._length = 0

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Entry]:
        return (entry for batch in self.batches() for entry in batch)

    def append(self, entry: Entry) -> None:
        self._last.append(entry)
        self._length += 1
        self._last_chars += len(entry.content) + len(entry.text)
        if len(self._last) == _BATCH_ROWS or self._last_chars > _BATCH_CHARS:
            self._write_out()

    def batches(self) -> Iterator[list[Entry]]:
        for start, size in self._spans:
            self._file.seek(start)
            yield list(map(Entry._make, marshal.loads(self._file.read(size))))
        if self._last:
            yield self._last

    def _write_out(self) -> None:
        start = self._file.seek(0, io.SEEK_END)
        self._spans.append((start, self._file.write(marshal.dumps(list(map(tuple, self._last))))))
        self._last = []
        self._last_chars = 0


@dataclass(frozen=True)
class Upload:
    """The usable rows of a file or a request, and an account of those that were left out."""

    kind: Kind
    entries: Spool = field(default_factory=Spool)  # each distinct row once, in the file's order
    domains: list[str] = field(default_factory=list)  # of each entry; empty text for none
    repeats: int = 0
    skipped: int = 0
    problems: list[Problem] = field(default_factory=list)
    format: str = ""

    def counts(self) -> RowCounts:
        return RowCounts(
            accepted=len(self.entries), duplicates=self.repeats, skipped=self.skipped, problems=self.problems
        )
