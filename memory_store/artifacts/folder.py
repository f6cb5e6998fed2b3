"""Files on a disk."""

import errno
import os
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from everlearn.core.errors import DamagedArtifact, Outage, Unavailable


class Folder:
    def __init__(self, location: str) -> None:
        self._root = Path(url2pathname(urlsplit(location).path) if "://" in location else location)

    def write(self, key: str, content: bytes) -> None:
        """Writes a file durably, and whole or not at all. It mends a damaged file of that name."""
        path = self._root / key
        try:
            if not path.exists() or path.read_bytes() != content:
                _write_durably(path, content)
        except OSError as error:
            # An operator can make room, or mount the volume again, so training waits and is not lost.
            raise Outage(f"can't store a file in {path.parent}: {error.strerror}") from error

    def read(self, key: str) -> bytes:
        path = self._root / key
        try:
            return path.read_bytes()
        except OSError as error:
            # With the model's folder gone too, the volume is more likely missing than the file lost.
            is_lost = isinstance(error, FileNotFoundError) and path.parent.is_dir()
            failure = DamagedArtifact if is_lost or error.errno == errno.EIO else Unavailable
            raise failure(f"can't read {path}: {error.strerror}") from error

    def delete(self, key: str) -> None:
        """Deletes a file, and its folder if that is left empty."""
        path = self._root / key
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"can't delete {path}: {error.strerror}") from error
        if path.parent != self._root:
            with suppress(OSError):
                path.parent.rmdir()

    def keys(self, prefix: str) -> list[str]:
        """Lists the keys in the folder that the prefix names."""
        folder = self._root / prefix
        try:
            return [prefix + path.name for path in folder.iterdir()]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise Unavailable(f"can't list {folder}: {error.strerror}") from error

    def describe(self, key: str) -> str:
        return str(self._root / key)


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":  # the new names must reach the disk before SQL points at them
        for folder in (path.parent, path.parent.parent):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
