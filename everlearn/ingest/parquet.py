"""Reads Parquet files. One stored value may stand for millions, so sizes are checked before unpacking."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import IO, Any

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.settings import MIB, Limits
from everlearn.ingest.columns import Columns, is_complete
from everlearn.ingest.record import Record, Records, Remark
from everlearn.ingest.streams import check_row, check_row_count, check_size

_BATCH_ROWS, _BATCH_BYTES = 256, 32 * MIB
_ROWS_MEASURED_AT_ONCE = 16_384
_CHARS_OF_AN_ENTRY = 32  # in a list, as if it were written out
_LARGE_DICTIONARY = 4 * MIB  # writers stop at about 1 MiB
_PREFIXED = "DELTA_BYTE_ARRAY"
_ENTRIES_IN_A_GROUP = 8  # times the limit on a row's values


def records(file: IO[bytes], columns: Columns, limits: Limits) -> Records:
    import pyarrow  # here, since it is slow to import

    yield Remark("Parquet")
    try:
        reader = _Reader(file, columns, limits)
        classes = _class_names(reader.table.schema_arrow.metadata or {})
        for batch in reader.batches():
            for row in batch.to_pylist():
                yield Record({name: _plain(value, classes.get(name)) for name, value in row.items()})
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InvalidInput("the Parquet file is truncated or damaged") from error


class _Reader:
    """Reads the columns that are used, in batches that are each within the limit on a row."""

    def __init__(self, file: IO[bytes], columns: Columns, limits: Limits) -> None:
        from pyarrow.parquet import ParquetFile

        self._limits = limits
        self.table = ParquetFile(file, buffer_size=MIB, pre_buffer=False)
        names = self.table.schema_arrow.names
        places = columns.places(names)
        used = sorted({at for where in places.values() for at in where})
        self._names = [names[at] for at in used] if is_complete(places) and not columns.in_order else names
        self._leaves = [
            at for at, path in enumerate(self.table.reader.column_paths) if path[0] in self._names
        ]
        # Read so, a list of a thousand equal texts holds one.
        self._packed = ParquetFile(file, buffer_size=MIB, pre_buffer=False, read_dictionary=self._leaves)

    def batches(self) -> Iterator[Any]:
        groups = [self.table.metadata.row_group(at) for at in range(self.table.num_row_groups)]
        check_size(sum(group.total_byte_size for group in groups), self._limits)
        check_row_count(sum(group.num_rows for group in groups), self._limits)
        size, first = 0, 1
        for at, group in enumerate(groups):
            chunks = [group.column(leaf) for leaf in self._leaves]
            lists = [chunk for chunk in chunks if chunk.num_values > group.num_rows]
            self._check_entries(sum(chunk.num_values - group.num_rows for chunk in lists), first)
            repeatable = self._repeatable_bytes(at, chunks)
            self._measure(at, chunks if repeatable > _LARGE_DICTIONARY else lists, first)
            rows = min(max(_BATCH_BYTES // max(repeatable, 1), 1), _BATCH_ROWS)
            for batch in self.table.iter_batches(rows, [at], self._names, use_threads=False):
                for part, part_size in self._parts(batch, first):
                    size += part_size
                    check_size(size, self._limits)
                    yield part
                first += len(batch)

    def _repeatable_bytes(self, group: int, chunks: list[Any]) -> int:
        """Bounds what each row can repeat of the others: a dictionary's entry, or the start of a text."""
        size = sum(chunk.total_uncompressed_size for chunk in chunks if _PREFIXED in chunk.encodings)
        first = next(self._packed_batches(group, chunks, 1), None)  # it comes with the whole dictionaries
        return int(size + (first.nbytes if first else 0))

    def _packed_batches(self, group: int, chunks: list[Any], rows: int) -> Iterator[Any]:
        paths = [
            one.path_in_schema for one in chunks if one.has_dictionary_page and _PREFIXED not in one.encodings
        ]
        if paths:
            yield from self._packed.iter_batches(rows, [group], paths, use_threads=False)

    def _check_entries(self, count: int, first: int) -> None:
        if count > _ENTRIES_IN_A_GROUP * self._limits.max_json_values:
            cited = f"{_ENTRIES_IN_A_GROUP} times {self._limits.cite('max_json_values')}"
            raise TooLarge(f"from row {first}: the lists in one row group have more values than {cited}")

    def _measure(self, group: int, chunks: list[Any], first: int) -> None:
        """Checks these columns' rows, and their sum, before any repeated value is written out."""
        size = 0
        for batch in self._packed_batches(group, chunks, _ROWS_MEASURED_AT_ONCE):
            size += sum(part_size for _, part_size in self._parts(batch, first))
            check_size(size, self._limits)
            first += len(batch)

    def _parts(self, batch: Any, first: int) -> Iterator[tuple[Any, int]]:
        """Halves a batch until each part is no larger than a row may be. Yields each with its size."""
        size = sum(map(_size, batch.columns))
        if len(batch) == 1 or size <= self._limits.max_row_chars:
            check_row(size, f"row {first}", self._limits)
            yield batch, size
        else:
            half = len(batch) // 2
            yield from self._parts(batch[:half], first)
            yield from self._parts(batch[half:], first + half)


def _size(array: Any) -> int:
    """Gives about as many bytes as the values would take if each were written out."""
    from pyarrow import compute, list_, struct, types

    kind = array.type
    if types.is_dictionary(kind) and kind.value_type in ("string", "binary"):
        return int(compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if types.is_map(kind):
        return _size(array.cast(list_(struct([kind.key_field, kind.item_field]))))
    if types.is_struct(kind):
        return sum(map(_size, array.flatten()))
    if types.is_nested(kind):
        entries = compute.list_flatten(array)
        return _CHARS_OF_AN_ENTRY * len(entries) + _size(entries)
    return int(array.nbytes)


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, Any]]:
    """Reads each column's class names, where Hugging Face's `datasets` stored a class as a number."""
    with suppress(KeyError, TypeError, AttributeError, ValueError, RecursionError):
        return {
            column: dict(enumerate(feature["names"]))
            for column, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def _plain(value: Any, classes: dict[int, Any] | None) -> Any:
    if classes and isinstance(value, int):
        return classes.get(value)  # -1 is a row with no label
    if isinstance(value, bytes):  # text, from a writer that does not mark it so
        return value.decode(errors="surrogateescape")
    return str(value) if isinstance(value, Decimal | date | time) else value
