"""Reads a folder of documents and FAQs from its zip."""

from collections.abc import Callable
from typing import IO

from everlearn.core.errors import InvalidInput, TooLarge, excerpt
from everlearn.core.folders import UNREADABLE, clean_path, is_wanted
from everlearn.ingest.archives import Archive
from everlearn.ingest.record import NotOneLabel, Record, Records, Remark


def records(archive: Archive, read: Callable[[IO[bytes], str], Records]) -> Records:
    """Reads each document and table. One that can't be read is reported, and costs no other."""
    wanted = [path for path in archive.paths if is_wanted(path)]
    yield Remark(f"a folder of {len(wanted)} files")
    for path in wanted:
        name = clean_path(str(path))
        try:
            if path.suffix.lower() in UNREADABLE:
                raise InvalidInput("this format can't be read; save it as docx, PDF or xlsx")
            with archive.unpacked(path) as file:
                found = [one for one in read(file, name) if isinstance(one, Record)]
        except InvalidInput as error:
            found = [Record(NotOneLabel(str(error)))]
        except TooLarge as error:
            raise TooLarge(f"{excerpt(name, 200)}: {error}") from None
        yield from (record._replace(where=excerpt(name, 200)) for record in found)
