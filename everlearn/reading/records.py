"""Finds the rows in a file, from its content: JSON Lines, or one JSON document."""

from collections.abc import Iterator
from itertools import islice
from typing import IO, Any, NamedTuple

from everlearn.errors import InvalidInput
from everlearn.json_text import parse_json
from everlearn.reading.streams import decoded, decompressed
from everlearn.settings import Limits


class Record(NamedTuple):
    fields: Any  # or the InvalidInput that says why the row can't be read
    line: int | None = None


def file_records(file: IO[bytes], limits: Limits) -> Iterator[Record]:
    with decompressed(file, limits) as content, decoded(content) as text:
        first_lines = list(islice((line.strip() for line in text if line.strip()), 20))
        if not first_lines:
            raise InvalidInput("the file is empty")
        if not any(line.startswith(("{", "[")) for line in first_lines):
            raise InvalidInput("the file is neither JSON nor JSON Lines")
        text.seek(0)
        if _is_one_document(first_lines):
            yield from _document_records(_parse(text.read(), limits))
        else:
            yield from _line_records(text, limits)


def _is_one_document(lines: list[str]) -> bool:
    """A first line that is merely broken, as in `{"act": oops`, does not make JSON Lines a document."""
    if len(lines) == 1:
        return True
    return (
        lines[0] == "{" or lines[0].endswith("[") or (lines[0].startswith("[") and not lines[0].endswith("]"))
    )


def _document_records(document: Any) -> Iterator[Record]:
    rows = document.get("examples", [document]) if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise InvalidInput("the JSON must be a list of examples, or an object with such a list as 'examples'")
    return map(Record, rows)


def _line_records(text: IO[str], limits: Limits) -> Iterator[Record]:
    for number, line in enumerate(text, 1):
        # Files that were joined carry a byte-order mark at each seam.
        if line := line.strip().lstrip("\ufeff"):
            try:
                yield Record(_parse(line, limits), number)
            except InvalidInput as error:
                yield Record(error, number)


def _parse(text: str, limits: Limits) -> Any:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInput("it holds bytes that are not text in the file's encoding") from None
    return parse_json(text, limits)
