"""Recognises a file's format from its content, and hands it to the reader for it."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import MIB, Limits
from everlearn.ingest import delimited, json_files, line_files, parquet, workbooks
from everlearn.ingest.annotations import with_labels_split
from everlearn.ingest.archives import Archive
from everlearn.ingest.bots import dialogflow, rasa, rasa_yaml
from everlearn.ingest.columns import Columns, listed
from everlearn.ingest.json_document import COMMENTS
from everlearn.ingest.record import Records, Remark
from everlearn.ingest.streams import GZIP, decoded, decompressed
from everlearn.ingest.workbook_sizes import check_workbook

_LINES_TO_JUDGE_BY = 40
_ZIP = b"PK\x03\x04"
_PARQUET = b"PAR1"


def is_compressed(file: IO[bytes]) -> bool:
    """Tells whether a file is gzip, zip or Parquet, whose size says little of the work that it will be."""
    file.seek(0)
    return file.read(4).startswith((GZIP, _ZIP, _PARQUET))


def file_records(file: IO[bytes], columns: Columns, limits: Limits, encoding: str | None = None) -> Records:
    """Reads a file in any format that we know. `encoding` is for the text formats."""
    with decompressed(file, limits) as content:
        yield from _records(content, columns, limits, encoding)
        if content is not file:
            yield Remark("gzipped")


def _records(
    content: IO[bytes], columns: Columns, limits: Limits, encoding: str | None, is_zipped: bool = False
) -> Records:
    magic = content.read(4)
    content.seek(0)
    if columns.sheets and magic != _ZIP:
        raise InvalidInput("`columns` names a sheet, but the file is not a workbook")
    if magic == _ZIP:
        yield from _zip_records(content, columns, limits, encoding, is_zipped)
    elif magic == _PARQUET:
        yield from parquet.records(content, columns, limits)
    elif magic == b"\xd0\xcf\x11\xe0":
        raise InvalidInput("the file is an old or password-protected Office file; save it as xlsx or CSV")
    else:
        with decoded(content, encoding) as text:
            yield from _text_records(text, columns, limits)
            yield Remark(text.encoding.upper().removesuffix("-SIG").replace("CP125", "Windows-125"))


def _zip_records(
    content: IO[bytes], columns: Columns, limits: Limits, encoding: str | None, is_zipped: bool
) -> Records:
    archive = Archive(content, limits)
    if any(path.name == "[Content_Types].xml" for path in archive.paths):
        check_workbook(content, limits)
        yield from with_labels_split(partial(workbooks.records, content, columns), limits)
    elif dialogflow.recognises(archive):
        yield from dialogflow.records(archive, limits, encoding)
    elif len(archive.paths) == 1 and not is_zipped:  # as doccano exports
        with archive.unpacked(archive.paths[0]) as file:
            yield from _records(file, columns, limits, encoding, is_zipped=True)
        yield Remark("zipped")
    else:
        raise InvalidInput(
            f"the zip holds {listed([str(path) for path in archive.paths])}, and is no xlsx workbook or "
            "Dialogflow agent; unpack it and upload each file, or save it as xlsx or CSV"
        )


def _line_starts(text: IO[str]) -> Iterator[str]:
    """Yields at most a mebibyte of each line, since a whole file may be one line."""
    while line := text.readline(MIB):
        yield line.rstrip().lstrip("\ufeff")
        while line and not line.endswith("\n"):
            line = text.readline(MIB)


def _text_records(text: IO[str], columns: Columns, limits: Limits) -> Records:
    first_lines = list(islice(filter(None, _line_starts(text)), _LINES_TO_JUDGE_BY))
    text.seek(0)
    if not first_lines:
        raise InvalidInput("the file is empty")
    sample = [line.strip() for line in first_lines if not line.startswith(COMMENTS)]
    table = with_labels_split(partial(delimited.records, text, columns, limits), limits)
    if not columns.in_order and delimited.is_header_line(first_lines[0], columns):
        return table  # whatever its cells look like
    looks_like_json = json_files.recognises(sample)
    if looks_like_json and (not columns.in_order or json_files.is_certain(text, sample, limits)):
        return json_files.records(text, sample, columns, limits)
    if not columns.in_order:
        if rasa_yaml.recognises(first_lines):
            return rasa_yaml.records(text, limits)
        if rasa.is_markdown(first_lines):
            return rasa.markdown_records(text, limits)
        if read_line := line_files.reader_for(sample):
            return line_files.records(text, read_line, limits)
    return table
