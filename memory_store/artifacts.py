"""The files of versions, in a folder for each model. A file is named for its SHA-256, so it never changes."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from everlearn.errors import DamagedArtifact, InvalidInput, Unavailable


class Artifacts:
    def __init__(self, location: str) -> None:
        if "://" in location and not location.startswith("file://"):
            raise InvalidInput("EVERLEARN_ARTIFACTS_URL must be a folder or a file:// URL")
        self._root = Path(url2pathname(urlsplit(location).path) if "://" in location else location)

    def put(self, model_id: int, files: Mapping[str, bytes]) -> dict[str, str]:
        """Stores the files durably, and returns their checksums by name."""
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        for name, content in files.items():
            path = self._path(model_id, name, checksums[name])
            try:
                if not path.exists() or path.read_bytes() != content:
                    _write_durably(path, content)
            except OSError as error:
                raise Unavailable(f"can't store {name} in {path.parent}: {error.strerror}") from error
        return checksums

    def get(self, model_id: int, checksums: Mapping[str, str]) -> dict[str, bytes]:
        files = {}
        for name, checksum in checksums.items():
            path = self._path(model_id, name, checksum)
            try:
                files[name] = path.read_bytes()
            except OSError as error:
                raise DamagedArtifact(f"can't read {name} at {path}: {error.strerror}") from error
            if hashlib.sha256(files[name]).hexdigest() != checksum:
                raise DamagedArtifact(f"{name} at {path} is damaged: its checksum does not match")
        return files

    def delete_model(self, model_id: int) -> None:
        if self._folder(model_id).exists():
            shutil.rmtree(self._folder(model_id))

    def _folder(self, model_id: int) -> Path:
        return self._root / f"model-{model_id}"

    def _path(self, model_id: int, name: str, checksum: str) -> Path:
        return self._folder(model_id) / (checksum + Path(name).suffix)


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
