"""From an upload's bytes to its lines of text: decompressed, decoded, and within the size limit."""

import codecs
import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from charset_normalizer import from_bytes

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.settings import MIB, Limits

GZIP = b"\x1f\x8b"
# UTF-32's marks start with UTF-16's, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# What other encodings look like as Windows-1252: a run of accents, or a capital or a sign inside a word.
_GIBBERISH = re.compile(
    r"[^\x00-\x7f\xa0€£•—–…]{4,}|\ufffd"
    r"|(?<=[a-z])[À-ÖØ-ÞŒŠŽŸ‚ƒˆ‡]|(?<=[A-Za-z])[„†‰‹˜›¡£¤¥¹³¿±¶¼¾]++(?=[a-z])"
)


@contextmanager
def decompressed(file: IO[bytes], limits: Limits) -> Iterator[IO[bytes]]:
    """The whole content, checked before a row is read, so that a truncated file is refused whole."""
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


@contextmanager
def decoded(file: IO[bytes]) -> Iterator[IO[str]]:
    """Bytes that don't decode become lone surrogates, so that only their row is lost."""
    encoding = _encoding(file)
    file.seek(0)
    errors = "strict" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
    text = io.TextIOWrapper(file, encoding, errors)
    try:
        yield text
    except UnicodeDecodeError:
        raise InvalidInput(f"the file is truncated or damaged: it is not {encoding} throughout") from None
    finally:
        text.detach()


def encoding_name(text: IO[str]) -> str:
    name: str = getattr(text, "encoding", "")
    return "Windows-1252" if name == "cp1252" else "-".join(name.upper().split("-")[:2])


def _encoding(file: IO[bytes]) -> str:
    head = file.read(4096)
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" in head:
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) / 8 and min(even, odd) <= max(even, odd) / 8:
            return "utf-16-le" if odd > even else "utf-16-be"
        if sum(byte < 9 for byte in head) > max(len(head) / 100, 2):  # an export may leave a stray NUL
            raise InvalidInput("the file is binary, not text")
    if _is_utf8(file):
        return "utf-8"
    file.seek(0)
    good, bad = 0, bytearray()
    while (lines := file.readlines(MIB)) and len(bad) < MIB:
        for line in lines:
            try:
                good += not line.isascii() and len(line.decode())
            except UnicodeDecodeError:
                bad += line
    # A file joined from both would read without a fault as Windows-1252, with its UTF-8 garbled.
    return "utf-8" if 10 * good >= len(bad) else _legacy_encoding(bytes(bad))


def _is_utf8(file: IO[bytes]) -> bool:
    file.seek(0)
    try:
        deque(codecs.iterdecode(iter(lambda: file.read(MIB), b""), "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _legacy_encoding(sample: bytes) -> str:
    """Windows-1252, unless its reading is gibberish: detectors often misjudge a few accents."""
    text = sample.decode("cp1252", "replace")
    if 4 * sum(map(len, _GIBBERISH.findall(text))) < len(text) - len(text.encode("ascii", "ignore")):
        return "cp1252"
    best = from_bytes(sample, cp_exclusion=["cp1252"]).best()
    guess = f" (it may be {best.encoding})" if best else ""
    raise InvalidInput(f"the file is neither UTF-8 nor Windows-1252{guess}; save it as UTF-8")
