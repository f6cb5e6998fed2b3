"""The files of versions, in a folder or a bucket. A file is named for its SHA-256, so it never changes."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from everlearn.core.errors import DamagedArtifact, InvalidInput
from everlearn.core.settings import Settings
from everlearn.core.stored_files import StoredFiles
from memory_store.artifacts.bucket import Bucket
from memory_store.artifacts.claims import claim_of, claimants
from memory_store.artifacts.folder import Folder


class Artifacts:
    def __init__(self, settings: Settings) -> None:
        location = settings.artifacts_url or str(settings.data_dir.absolute() / "artifacts")
        if "://" in location and not location.startswith(("file://", "s3://")):
            raise InvalidInput("EVERLEARN_ARTIFACTS_URL must be a folder, or a file:// or s3:// URL")
        is_s3 = location.startswith("s3://")
        self.backend = Bucket(location, settings) if is_s3 else Folder(location)

    def put(self, model_id: int, files: Mapping[str, bytes], token: str) -> dict[str, str]:
        """Stores the files as the installation's with this token, and returns their checksums by name."""
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        for name, content in files.items():
            key = key_of(model_id, name, checksums[name])
            self.claim(key, token)
            self.backend.write(key, content)
            self.claim(key, token)  # if the task was cancelled meanwhile, a sweep has taken the first
        return checksums

    def claim(self, key: str, token: str) -> None:
        self.backend.write(claim_of(key, token), b"")

    def release(self, model_id: int, key: str, token: str) -> None:
        """Gives up a file, and deletes it unless another installation claims it."""
        if claimants(self.backend.keys(folder_of(model_id)))[key] <= {token}:
            self.backend.delete(key)
        self.backend.delete(claim_of(key, token))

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


def folder_of(model_id: int) -> str:
    return f"model-{model_id}/"


def key_of(model_id: int, name: str, checksum: str) -> str:
    return f"{folder_of(model_id)}{checksum}{Path(name).suffix}"
