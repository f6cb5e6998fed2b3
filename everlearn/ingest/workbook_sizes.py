"""Measures a workbook before openpyxl reads it, which builds a whole row, text or style sheet in memory."""

import re
import zipfile
import zlib
from contextlib import suppress
from typing import IO

from everlearn.core.errors import TooLarge, excerpt
from everlearn.core.settings import MIB, Limits

_BLOCK = MIB // 16
# The parts that are read. Images and the caches of pivot tables and formulas are not.
_READ = re.compile(r"(?:worksheets/[^/]*|sharedStrings|styles|workbook|Content_Types\])\.xml$|\.rels$")
_ENDS = (b"row>", b"si>")  # of a row, and of a shared text


def check_workbook(file: IO[bytes], limits: Limits) -> None:
    # The reader says what is wrong with a damaged one.
    with (
        suppress(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError),
        zipfile.ZipFile(file) as archive,
    ):
        for member in archive.infolist():
            if _READ.search(member.filename):
                with archive.open(member) as part:
                    _check_part(part, f"a row or a text in the workbook's {excerpt(member.filename)}", limits)


def _check_part(part: IO[bytes], what: str, limits: Limits) -> None:
    size = tags = 0
    while block := part.read(_BLOCK):
        if any(end in block for end in _ENDS):
            size = tags = 0
            continue
        size += len(block)
        tags += block.count(b"<")
        if size > limits.max_row_chars:
            raise TooLarge(f"{what} has more characters than {limits.cite('max_row_chars')}")
        if tags > limits.max_json_values:
            raise TooLarge(f"{what} has more values than {limits.cite('max_json_values')}")
