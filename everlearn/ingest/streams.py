"""From an upload's bytes to its lines of text: decompressed, decoded, and within the size limit."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, cast

import chardet

from everlearn.core.errors import InvalidInput, TooLarge, excerpt
from everlearn.core.settings import MIB, Limits
from everlearn.core.text import HOW_TO_DECODE

GZIP = b"\x1f\x8b"
_SAMPLE_BLOCK = 64
_SAMPLE_BLOCKS = 4_000
# Without the ISO encodings, chardet more often takes Turkish for Windows-1252.
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
_MARK_BAD_BYTES = "everlearn.mark_bad_bytes"

# Unlike "surrogateescape", this also works for UTF-16 and the East Asian encodings.
codecs.register_error(_MARK_BAD_BYTES, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


@contextmanager
def decompressed(file: IO[bytes], limits: Limits) -> Iterator[IO[bytes]]:
    """Unpacks a gzipped file whole before a row is read, so that a truncated one is refused whole."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if size > limits.max_upload_bytes:
        raise TooLarge(f"the file has more bytes than {limits.cite('max_upload_bytes')}")
    is_gzip = file.read(2) == GZIP
    file.seek(0)
    if not is_gzip:
        yield file
        return
    with SpooledTemporaryFile(8 * MIB) as plain:
        try:
            with gzip.GzipFile(fileobj=file, mode="rb") as packed:
                while block := packed.read(MIB):
                    check_size(plain.tell() + len(block), limits)
                    plain.write(block)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InvalidInput("the gzip file is truncated or damaged") from None
        plain.seek(0)
        yield plain


def check_size(decompressed_size: int, limits: Limits) -> None:
    if decompressed_size > limits.max_upload_bytes:
        raise TooLarge(f"the file decompresses to more bytes than {limits.cite('max_upload_bytes')}")


def check_row(chars: int, place: str, limits: Limits) -> None:
    if chars > limits.max_row_chars:
        raise TooLarge(f"{place}: the row has more characters than {limits.cite('max_row_chars')}")


def check_row_count(count: int, limits: Limits) -> None:
    if count > limits.max_upload_rows:
        raise TooLarge(f"the upload has more rows than {limits.cite('max_upload_rows')}")


def numbered_lines(text: IO[str], limits: Limits) -> Iterator[tuple[int, str]]:
    """Yields each line with its number, and never reads more of one than a row may have."""
    for number, line in enumerate(iter(partial(text.readline, limits.max_row_chars + 1), ""), 1):
        if len(line) > limits.max_row_chars:
            check_row(len(line), f"line {number}", limits)
        yield number, line


def filled_lines(
    text: IO[str], limits: Limits, is_comment: Callable[[str], bool]
) -> Iterator[tuple[int, str]]:
    """Yields the lines that hold a row. It counts them first, which is far quicker than to check each."""

    def lines() -> Iterator[tuple[int, str]]:
        text.seek(0)
        for number, line in numbered_lines(text, limits):
            line = line.strip().lstrip("\ufeff")  # files that were joined carry a mark at each seam
            if line and not is_comment(line):
                yield number, line

    check_row_count(sum(1 for _ in islice(lines(), limits.max_upload_rows + 2)) - 1, limits)  # less a header
    return lines()


@contextmanager
def decoded(file: IO[bytes], encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """Opens a file as text, in the named encoding or in the one that chardet detects.

    Bytes that don't decode become lone surrogates, so that `checked_unicode` refuses only their row.
    """
    encoding = encoding or _detected_encoding(file)
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, codecs.lookup(encoding).name, _MARK_BAD_BYTES)
    except (LookupError, ValueError):
        raise InvalidInput(f"{excerpt(encoding)} is no text encoding; {HOW_TO_DECODE}") from None
    try:
        yield text
    except UnicodeError:  # such as UTF-16 with no byte-order mark
        raise InvalidInput(f"line 1: the file is not {text.encoding} text; {HOW_TO_DECODE}") from None
    finally:
        text.detach()


def _detected_encoding(file: IO[bytes]) -> str:
    # chardet reads only the start of its input, and ASCII tells it nothing, so it gets the other blocks.
    parts = (part for part in iter(partial(file.read, MIB // 16), b"") if _tells_encoding(part))
    blocks = (part[at : at + _SAMPLE_BLOCK] for part in parts for at in range(0, len(part), _SAMPLE_BLOCK))
    sample = b"".join(islice((one for one in blocks if _tells_encoding(one)), _SAMPLE_BLOCKS))
    encoding = chardet.detect(sample, encoding_era=_ERAS, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InvalidInput(f"the file is binary, not text; if it is text, {HOW_TO_DECODE}")
    return encoding


def _tells_encoding(block: bytes) -> bool:
    return not block.isascii() or b"\0" in block
