"""Recognises a file's format from its content, and hands it to the reader for it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.folders import TABLES, clean_path, is_document
from everlearn.core.settings import MIB, Limits
from everlearn.ingest import delimited, json_files, line_files, parquet, workbooks
from everlearn.ingest.annotations import with_labels_split
from everlearn.ingest.archives import Archive
from everlearn.ingest.bots import dialogflow, rasa, rasa_yaml
from everlearn.ingest.columns import NO_COLUMNS, Columns, listed
from everlearn.ingest.documents import files as documents
from everlearn.ingest.documents import folders
from everlearn.ingest.json_document import COMMENTS
from everlearn.ingest.record import Records, Remark
from everlearn.ingest.streams import GZIP, decoded, decompressed
from everlearn.ingest.workbook_sizes import check_workbook

_LINES_TO_JUDGE_BY = 40
_ZIP = b"PK\x03\x04"
_PARQUET = b"PAR1"


class _Reading(NamedTuple):
    """How one file is to be read."""

    columns: Columns
    limits: Limits
    encoding: str | None
    name: str  # its path in the upload, if it is known
    is_zipped: bool = False


def is_compressed(file: IO[bytes]) -> bool:
    """Tells whether a file is gzip, zip, Parquet or PDF, whose size says little of its cost."""
    file.seek(0)
    return file.read(5).startswith((GZIP, _ZIP, _PARQUET, documents.PDF))


def file_records(
    file: IO[bytes], columns: Columns, limits: Limits, encoding: str | None = None, name: str = ""
) -> Records:
    """Reads a file in any format that we know. `encoding` is for the text formats.

    Its `name` tells prose from rows, and is what a document is known by when it is uploaded again.
    """
    with decompressed(file, limits) as content:
        yield from _records(content, _Reading(columns, limits, encoding, name))
        if content is not file:
            yield Remark("gzipped")


def _records(content: IO[bytes], reading: _Reading) -> Records:
    columns, limits, encoding, name, _ = reading
    magic = content.read(4)
    content.seek(0)
    if columns.sheets and magic != _ZIP:
        raise InvalidInput("`columns` names a sheet, but the file is not a workbook")
    if magic == _ZIP:
        yield from _zip_records(content, reading)
    elif magic == _PARQUET:
        yield from parquet.records(content, columns, limits)
    elif magic == documents.PDF[:4] or documents.suffix_of(name) == ".pdf":
        yield from documents.pdf_records(content, name)
    elif magic == b"\xd0\xcf\x11\xe0":
        raise documents.refuse_old_office_file(name)
    elif documents.suffix_of(name) == ".docx":
        raise InvalidInput("the Word file is damaged")
    else:
        with decoded(content, encoding) as text:
            yield from _text_records(text, columns, limits, name)
            yield Remark(text.encoding.upper().removesuffix("-SIG").replace("CP125", "Windows-125"))


def _zip_records(content: IO[bytes], reading: _Reading) -> Records:
    columns, limits, encoding, name, is_zipped = reading
    archive = Archive(content, limits, "Word file" if documents.suffix_of(name) == ".docx" else None)
    is_office_file = any(path.name == "[Content_Types].xml" for path in archive.paths)
    if is_office_file and any(path.parts[0] == "word" for path in archive.paths):
        yield from documents.word_records(content, name)
    elif is_office_file:
        check_workbook(content, limits)
        yield from with_labels_split(partial(workbooks.records, content, columns, limits), limits)
    elif dialogflow.recognises(archive):
        yield from dialogflow.records(archive, limits, encoding)
    elif len(archive.paths) == 1 and not is_zipped:  # as doccano exports
        with archive.unpacked(archive.paths[0]) as file:
            yield from _records(
                file, reading._replace(name=clean_path(str(archive.paths[0])), is_zipped=True)
            )
        yield Remark("zipped")
    elif not is_zipped and (columns.kind is Kind.QA or any(map(is_document, archive.paths))):
        yield from folders.records(archive, partial(_member_records, reading))
    else:
        raise InvalidInput(
            f"the zip holds {listed([str(path) for path in archive.paths])}, and is no xlsx workbook, "
            "Dialogflow agent or folder of documents; unpack it and upload each file, or save it as xlsx"
        )


def _member_records(reading: _Reading, file: IO[bytes], name: str) -> Records:
    columns = replace(reading.columns, kind=Kind.QA) if name.lower().endswith(TABLES) else NO_COLUMNS
    return _records(file, reading._replace(columns=columns, name=name, is_zipped=True))


def _line_starts(text: IO[str]) -> Iterator[str]:
    """Yields at most a mebibyte of each line, since a whole file may be one line."""
    while line := text.readline(MIB):
        yield line.rstrip().lstrip("\ufeff")
        while line and not line.endswith("\n"):
            line = text.readline(MIB)


def _text_records(text: IO[str], columns: Columns, limits: Limits, name: str) -> Records:
    first_lines = list(islice(filter(None, _line_starts(text)), _LINES_TO_JUDGE_BY))
    text.seek(0)
    if not first_lines:
        raise InvalidInput("the file is empty")
    sample = [line.strip() for line in first_lines if not line.startswith(COMMENTS)]
    table = with_labels_split(partial(delimited.records, text, columns, limits), limits)
    may_be_document = replace(columns, kind=columns.kind or Kind.QA) == Columns(kind=Kind.QA)
    if may_be_document and documents.is_page(name, first_lines):
        return documents.text_records(text, name, limits)
    is_prose = may_be_document and documents.is_prose(name, first_lines, columns.kind is Kind.QA)
    if not columns.in_order and delimited.is_header_line(first_lines[0], columns, is_prose):
        return table  # whatever its cells look like
    looks_like_json = json_files.recognises(sample)
    if looks_like_json and (
        not (columns.in_order or is_prose) or json_files.is_certain(text, sample, limits)
    ):
        return json_files.records(text, sample, columns, limits)
    if not columns.in_order:
        if rasa_yaml.recognises(first_lines):
            return rasa_yaml.records(text, limits)
        if rasa.is_markdown(first_lines):
            return rasa.markdown_records(text, limits)
        if read_line := line_files.reader_for(sample):
            return line_files.records(text, read_line, limits)
    return documents.text_records(text, name, limits) if is_prose else table
