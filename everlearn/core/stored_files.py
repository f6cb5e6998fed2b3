"""A version's files, each read only when it is asked for."""

from collections.abc import Callable, Iterator, Mapping


class StoredFiles(Mapping[str, bytes]):
    """Reads each file on demand. Most of a version is a loaded backbone, which its checksum finds."""

    def __init__(self, checksums: Mapping[str, str], read: Callable[[str, str], bytes]) -> None:
        self.checksums = checksums
        self._read = read

    def __getitem__(self, name: str) -> bytes:
        return self._read(name, self.checksums[name])

    def __contains__(self, name: object) -> bool:
        return name in self.checksums

    def __iter__(self) -> Iterator[str]:
        return iter(self.checksums)

    def __len__(self) -> int:
        return len(self.checksums)
