"""Reads Parquet files."""

import json
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import IO, Any

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.ingest.record import Record, Records, Remark
from everlearn.ingest.streams import check_size


def records(file: IO[bytes], limits: Limits) -> Records:
    import pyarrow  # here, since it is slow to import
    import pyarrow.parquet

    yield Remark("Parquet")
    try:
        table = pyarrow.parquet.ParquetFile(file)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), limits)
        classes = _class_names(table.schema_arrow.metadata or {})
        size = 0
        for batch in table.iter_batches(batch_size=256):
            size += batch.nbytes
            check_size(size, limits)  # one stored value may fill a million rows
            for row in batch.to_pylist():
                yield Record({name: _plain(value, classes.get(name)) for name, value in row.items()})
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InvalidInput("the Parquet file is truncated or damaged") from error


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
