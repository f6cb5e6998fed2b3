"""Tells documents from files of rows, and hands each to its reader."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import IO

from everlearn.core.errors import InvalidInput
from everlearn.core.folders import HTML, MARKDOWN, PLAIN
from everlearn.core.settings import Limits
from everlearn.core.text import checked_unicode
from everlearn.ingest.columns import NO_COLUMNS
from everlearn.ingest.delimited import is_header_line
from everlearn.ingest.documents.blocks import Document
from everlearn.ingest.documents.html import is_html, read_html
from everlearn.ingest.documents.passages import passages_of
from everlearn.ingest.documents.text import read_markdown, read_plain_text
from everlearn.ingest.record import NotOneLabel, Record, Records, Remark
from everlearn.ingest.streams import check_row

PDF = b"%PDF-"

_LAST_CELL = re.compile(r"[,;|]\s?[^\s,;|]*[^\s,;|.!?:]$|^[^\s,;|]+[,;|]\S|\t|^\|")
_LINE_CHARS = 500
_TABLE_SHARE = 0.8
_PAGES_LISTED = 20


def suffix_of(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def is_page(name: str, first_lines: Sequence[str]) -> bool:
    return suffix_of(name) in HTML or is_html("\n".join(first_lines))


def is_prose(name: str, first_lines: Sequence[str], is_expected: bool) -> bool:
    """Tells a document from rows with separators. Prose has commas too, but ends its lines otherwise."""
    suffix = suffix_of(name)
    if suffix not in (*MARKDOWN, *PLAIN) and not (is_expected and not suffix):
        return False
    lines = [line.strip() for line in first_lines if not line.startswith(("#", "```"))]
    if _holds_examples(lines):
        return False
    rows = sum(bool(_LAST_CELL.search(line[-_LINE_CHARS:])) for line in lines)
    return suffix in MARKDOWN or len(lines) < 2 or rows < _TABLE_SHARE * len(lines)


def _holds_examples(lines: Sequence[str]) -> bool:
    """Tells whether the lines are only a header and its rows, under a title at most."""
    for at, line in enumerate(lines):
        if is_header_line(line, NO_COLUMNS, is_prose=True):
            is_markdown = line.startswith("|")
            return not is_markdown or (at <= 1 and all(row.startswith("|") for row in lines[at:]))
    return False


# These two libraries are imported when they are needed, since a process is started for each large upload.
def pdf_records(file: IO[bytes], name: str) -> Records:
    from everlearn.ingest.documents.pdf import read_pdf

    return _records(read_pdf(file), name, "PDF")


def word_records(file: IO[bytes], name: str) -> Records:
    from everlearn.ingest.documents.word import read_word

    return _records(read_word(file), name, "Word")


def text_records(text: IO[str], name: str, limits: Limits) -> Records:
    source = text.read(limits.max_row_chars + 1)
    check_row(len(source), "the document", limits)
    checked_unicode(source, "the document")
    if suffix_of(name) in HTML or is_html(source):
        return _records(read_html(source), name, "HTML")
    if suffix_of(name) in MARKDOWN:
        return _records(read_markdown(source), name, "Markdown")
    return _records(read_plain_text(source), name, "plain text")


def _records(document: Document, name: str, format_name: str) -> Records:
    yield Remark(format_name)
    for passage in passages_of(document, name.removesuffix(".gz")):
        yield Record({**passage.to_json(), "context": passage.passage}, is_named=True)
    if pages := document.unread_pages:
        listed = ", ".join(map(str, pages[:_PAGES_LISTED])) + (" and more" * (len(pages) > _PAGES_LISTED))
        cause = f"page{'s' * (len(pages) > 1)} {listed}: there is no text to read; if scanned, run OCR first"
        yield Record(NotOneLabel(cause))


def refuse_old_office_file(name: str) -> InvalidInput:
    advice = "docx, with no password" if suffix_of(name) in (".doc", ".docx") else "xlsx or CSV"
    return InvalidInput(f"the file is an old or password-protected Office file; save it as {advice}")
