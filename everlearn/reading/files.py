"""Recognises a file's format from its content, and hands it to the reader for it."""

from itertools import islice
from typing import IO

from everlearn.errors import InvalidInput
from everlearn.reading import json_files, line_files, rasa, sheets, tables
from everlearn.reading.columns import Columns
from everlearn.reading.record import Records, Remark
from everlearn.reading.streams import decoded, decompressed, encoding_name
from everlearn.settings import Limits

_LINES_TO_JUDGE_BY = 40


def file_records(file: IO[bytes], columns: Columns, limits: Limits) -> Records:
    with decompressed(file, limits) as content:
        magic = content.read(4)
        content.seek(0)
        if magic == b"PK\x03\x04":
            yield from sheets.xlsx_records(content, columns, limits)
        elif magic == b"PAR1":
            yield from sheets.parquet_records(content, limits)
        elif magic == b"\xd0\xcf\x11\xe0":
            raise InvalidInput(
                "the file is an old or a password-protected Office file; save it as xlsx or CSV"
            )
        else:
            with decoded(content) as text:
                yield from _text_records(text, columns, limits)
                yield Remark(encoding_name(text))
        if content is not file:
            yield Remark("gzipped")


def _text_records(text: IO[str], columns: Columns, limits: Limits) -> Records:
    first_lines = list(islice((line.rstrip() for line in text if line.strip()), _LINES_TO_JUDGE_BY))
    text.seek(0)
    if not first_lines:
        raise InvalidInput("the file is empty")
    sample = [line.strip() for line in first_lines if not line.startswith("#")]
    if columns.in_order:
        return tables.delimited_records(text, columns)
    if json_files.recognises(sample):
        return json_files.records(text, sample, limits)
    if rasa.recognises(first_lines):
        return rasa.records(text, limits)
    if read_line := line_files.reader_for(sample):
        return line_files.records(text, read_line)
    return tables.delimited_records(text, columns)
