"""Zip archives, within the limit on what a file unpacks to."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import IO

from everlearn.core.errors import InvalidInput, excerpt
from everlearn.core.settings import MIB, Limits
from everlearn.ingest.streams import check_size

# bz2 raises OSError, and a password or an unknown method RuntimeError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class Archive:
    """A zip's files by their paths, less what a desktop adds. None unpacks to more than its declared size."""

    def __init__(self, file: IO[bytes], limits: Limits, expected: str | None = None) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except _DAMAGE:
            raise InvalidInput(
                f"the file is damaged: it is not a whole {expected or 'xlsx workbook or zip archive'}"
            ) from None
        members = self._zip.infolist()
        check_size(sum(member.file_size for member in members), limits)
        # Windows PowerShell writes backslashes.
        named = ((member.filename.replace("\\", "/"), member) for member in members)
        self._members = {PurePosixPath(name): member for name, member in named if not _is_clutter(name)}
        self.paths = sorted(self._members)

    @contextmanager
    def unpacked(self, path: PurePosixPath) -> Iterator[IO[bytes]]:
        """Unpacks one file whole before a row is read, so that a damaged one is refused whole."""
        with SpooledTemporaryFile(8 * MIB) as plain:
            try:
                with self._zip.open(self._members[path]) as packed:
                    copyfileobj(packed, plain)
            except _DAMAGE as error:
                if isinstance(error, OSError) and error.errno:
                    raise  # the disk's fault, and not the file's
                raise InvalidInput(
                    f"{excerpt(str(path))} in the zip is damaged, or needs a password"
                ) from None
            plain.seek(0)
            yield plain


def _is_clutter(name: str) -> bool:
    last = name.rpartition("/")[2]
    return not last or last.startswith("._") or last in (".DS_Store", "Thumbs.db", "desktop.ini")
