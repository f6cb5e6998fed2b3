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
        whole = [len(first_lines) > 1 and _is_json(line, limits) for line in first_lines]
        if not whole[0]:
            try:
                document = _parse(text.read(), limits)
            except InvalidInput:
                if sum(whole) < len(whole) / 2:
                    raise
                text.seek(0)  # JSON Lines after all, with a bad first line
            else:
                yield from _document_records(document)
                return
        yield from _line_records(text, limits)


def _is_json(line: str, limits: Limits) -> bool:
    try:
        _parse(line, limits)
    except InvalidInput:
        return False
    return True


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
