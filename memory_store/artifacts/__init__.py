"""The files of versions, in a folder or a bucket. A file is named for its SHA-256, so it never changes."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from everlearn.core.errors import DamagedArtifact, InvalidInput
from everlearn.core.settings import Settings
from everlearn.core.stored_files import StoredFiles
from memory_store.artifacts.bucket import Bucket
from memory_store.artifacts.folder import Folder


class Artifacts:
    def __init__(self, settings: Settings) -> None:
        location = settings.artifacts_url or str(settings.data_dir.absolute() / "artifacts")
        if "://" in location and not location.startswith(("file://", "s3://")):
            raise InvalidInput("EVERLEARN_ARTIFACTS_URL must be a folder, or a file:// or s3:// URL")
        is_s3 = location.startswith("s3://")
        self.backend = Bucket(location, settings) if is_s3 else Folder(location)

    def put(self, model_id: int, files: Mapping[str, bytes]) -> dict[str, str]:
        """Stores the files, and returns their checksums by name."""
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        for name, content in files.items():
            self.backend.write(key_of(model_id, name, checksums[name]), content)
        return checksums

    def get(self, model_id: int, checksums: Mapping[str, str]) -> dict[str, bytes]:
        return dict(self.on_demand(model_id, checksums))

    def on_demand(self, model_id: int, checksums: Mapping[str, str]) -> StoredFiles:
        return StoredFiles(checksums, partial(self._read, model_id))

    def _read(self, model_id: int, name: str, checksum: str) -> bytes:
        key = key_of(model_id, name, checksum)
        content = self.backend.read(key)
        if hashlib.sha256(content).hexdigest() != checksum:
            place = self.backend.describe(key)
            raise DamagedArtifact(f"{name} at {place} is damaged: its checksum does not match")
        return content

    def delete_model(self, model_id: int) -> None:
        self.backend.delete(folder_of(model_id))


def folder_of(model_id: int) -> str:
    return f"model-{model_id}/"


def key_of(model_id: int, name: str, checksum: str) -> str:
    return f"{folder_of(model_id)}{checksum}{Path(name).suffix}"
