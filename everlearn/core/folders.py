"""A folder of documents and FAQs, which travels as a zip and is one task."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import IO

from everlearn.core.errors import InvalidInput, excerpt

MARKDOWN, HTML, PLAIN = (".md", ".markdown", ".mdx"), (".html", ".htm", ".xhtml"), (".txt", ".text")
DOCUMENTS = (*MARKDOWN, *HTML, *PLAIN, ".pdf", ".docx")
TABLES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl")
UNREADABLE = (".doc", ".rtf", ".odt", ".pages", ".ppt", ".pptx", ".xls", ".ods", ".epub", ".mht", ".mhtml")
_PATH_CHARS = 500


def is_document(path: PurePosixPath) -> bool:
    return path.suffix.lower() in DOCUMENTS and not _is_hidden(path)


def clean_path(given: str) -> str:
    """Makes a file's name, as a client sent it, a relative path that can be stored."""
    printable = "".join(char for char in given.replace("\\", "/") if char.isprintable())
    return "/".join(part for part in printable[-_PATH_CHARS:].split("/") if part.strip(". "))


def write_zip(files: Iterable[tuple[str, IO[bytes]]], target: IO[bytes]) -> None:
    """Joins files, by their paths, with no compression."""
    with zipfile.ZipFile(target, "w") as archive:
        for path, file in files:
            if path in archive.NameToInfo or not path:
                raise InvalidInput(f"each file needs a name of its own, and {excerpt(path)} is none")
            with archive.open(zipfile.ZipInfo(path), "w") as member:
                copyfileobj(file, member)


@contextmanager
def as_one_file(path: Path) -> Iterator[Path]:
    """Gives a file as it is, and a folder as a zip in which each path starts with the folder's name."""
    if not path.is_dir():
        yield path
        return
    name = path.resolve().name
    inside = {PurePosixPath(one.relative_to(path)): one for one in sorted(path.rglob("*")) if one.is_file()}
    if not any(map(is_document, inside)):
        raise InvalidInput(
            f"the folder has no document ({', '.join(DOCUMENTS)}); name files of rows one by one"
        )

    def opened() -> Iterator[tuple[str, IO[bytes]]]:
        for relative in filter(is_wanted, inside):
            with inside[relative].open("rb") as file:
                yield clean_path(f"{name.lstrip('.')}/{relative}"), file

    with TemporaryDirectory() as folder:
        zipped = Path(folder) / f"{name}.zip"
        with zipped.open("wb") as target:
            write_zip(opened(), target)
        yield zipped


def is_wanted(path: PurePosixPath) -> bool:
    return path.suffix.lower() in (*DOCUMENTS, *TABLES, *UNREADABLE) and not _is_hidden(path)


def _is_hidden(path: PurePosixPath) -> bool:
    """Word keeps a file with this prefix beside each one that is open."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
