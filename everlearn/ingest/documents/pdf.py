"""PDF files. They hold only placed letters, so headings, paragraphs and tables are told from the layout."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import IO, Any, cast

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError

from everlearn.core.errors import InvalidInput
from everlearn.ingest.documents.blocks import Document, tidy
from everlearn.ingest.documents.pdf_layout import Cell, Line, blocks_of

logging.getLogger("pdfminer").setLevel(logging.CRITICAL)  # it logs each oddity, with the file's own text

_MARGIN = 0.1  # of a page's height, where running heads and page numbers are
_CELL_GAP = 1.2  # in letter sizes
_UNMAPPED = re.compile(r"\(cid:\d+\)|[\ue000-\uf8ff\ufffd]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BOLD = re.compile("bold|black|heavy", re.I)
_END_BYTES = 2_048


@dataclass
class _Page:
    height: float
    is_picture: bool
    lines: list[Line] = field(default_factory=list)


def read_pdf(file: IO[bytes]) -> Document:
    file.seek(max(file.seek(0, 2) - _END_BYTES, 0))
    if b"%%EOF" not in file.read():
        raise InvalidInput("the PDF is damaged: its end is missing")
    try:
        with pdfplumber.open(cast(Any, file)) as pdf:
            pages = list(map(_read_page, pdf.pages))
            title = pdf.metadata.get("Title")
    except MemoryError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the parser
        if any(isinstance(cause, PDFEncryptionError) for cause in (error, *error.args)):
            raise InvalidInput("the PDF is encrypted; save a copy with no password") from None
        raise InvalidInput("the PDF is damaged") from None
    blocks = blocks_of(_without_running_heads(pages))
    unread = [number for number, page in enumerate(pages, 1) if page.is_picture]
    if len(unread) == len(pages) or not blocks:
        raise InvalidInput("the PDF has no text that can be read; if it is scanned, run OCR on it first")
    return Document(blocks, tidy(title) if isinstance(title, str) else "", unread_pages=unread)


def _read_page(page: Any) -> _Page:
    rules = [one for one in (*page.lines, *page.rects) if one["height"] < 2 < one["width"]]
    by_height = defaultdict(list)
    for rule in rules:
        by_height[round(rule["top"])].append(rule)
    # A watermark is slanted.
    shown = page.filter(
        lambda one: (
            one["object_type"] != "char" or not (abs(one["matrix"][1]) > 0.1 or _is_struck(one, by_height))
        )
    )
    tables = [table for table in shown.find_tables() if len(table.rows) > 1 and len(table.columns) > 1]
    words = shown.extract_words(use_text_flow=True, x_tolerance_ratio=0.15, return_chars=True)
    lines = list(_lines(words, tables, page.page_number))
    letters = sum(len(line.text) for line in lines)
    covered = sum(image["width"] * image["height"] for image in page.images)
    is_picture = not letters or (letters < 100 and covered > page.width * page.height / 2)
    found = _Page(page.height, is_picture and bool(page.images or page.chars or page.curves), lines)
    page.close()  # or every page's letters stay in memory
    return found


def _is_struck(char: dict[str, Any], rules: dict[int, list[dict[str, Any]]]) -> bool:
    """Tells whether a line runs through the letter, as through an old price."""
    middle, size = (char["x0"] + char["x1"]) / 2, char["height"]
    top, bottom = char["top"] + 0.3 * size, char["top"] + 0.65 * size
    near = (rule for at in range(int(top), int(bottom) + 2) for rule in rules.get(at, ()))
    return any(top < rule["top"] < bottom and rule["x0"] < middle < rule["x1"] for rule in near)


def _lines(words: Sequence[dict[str, Any]], tables: Sequence[Any], page: int) -> Iterator[Line]:
    """Follows the order in which the file has its words, which keeps columns of text apart."""
    run: list[dict[str, Any]] = []
    done = set()
    for word in words:
        table = next((one for one in tables if _is_inside(word, one.bbox)), None)
        if run and (table or not _continues(run[-1], word)):
            yield from _line(run, page)
            run = []
        if table is None:
            run.append(word)
        elif table.bbox not in done:
            done.add(table.bbox)
            yield from _ruled_rows(table, page)
    yield from _line(run, page)


def _is_inside(word: dict[str, Any], box: Sequence[float]) -> bool:
    x, y = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
    return bool(box[0] <= x <= box[2] and box[1] <= y <= box[3])


def _continues(last: dict[str, Any], word: dict[str, Any]) -> bool:
    overlap = min(last["bottom"], word["bottom"]) - max(last["top"], word["top"])
    return bool(overlap > 0.3 * min(last["height"], word["height"]))


def _line(words: list[dict[str, Any]], page: int) -> Iterator[Line]:
    cells: list[Cell] = []
    for word in words:
        if not (text := _readable(_with_raised_digits(word["chars"]))):
            continue
        if cells and word["x0"] - cells[-1].right < _CELL_GAP * word["height"]:
            cells[-1] = Cell(f"{cells[-1].text} {text}", cells[-1].left, word["x1"])
        else:
            cells.append(Cell(text, word["x0"], word["x1"]))
    if cells:
        chars = [char for word in words for char in word["chars"]]
        [(size, _)] = Counter(round(char["size"] * 2) / 2 for char in chars).most_common(1)
        is_bold = all(_BOLD.search(str(char["fontname"])) for char in chars)
        yield Line(cells, page, words[0]["top"], words[0]["bottom"], size, is_bold)


def _with_raised_digits(chars: Sequence[dict[str, Any]]) -> str:
    """Sets a footnote's mark apart, or £5 and a mark 1 would read as £51."""
    text = chars[0]["text"]
    for last, char in pairwise(chars):
        is_raised = char["text"].isdigit() and char["size"] < 0.85 * last["size"]
        text += "^" * is_raised + char["text"]
    return str(text)


def _ruled_rows(table: Any, page: int) -> Iterator[Line]:
    """A cell that covers several places is in each."""
    texts = table.extract(x_tolerance_ratio=0.15)
    placed = [
        (box, _readable(text or ""))
        for row, own in zip(table.rows, texts, strict=True)
        for box, text in zip(row.cells, own, strict=True)
        if box
    ]
    lefts = sorted({box[0] for box, _ in placed})
    for row in table.rows:
        top = row.bbox[1]
        level = [(box, text) for box, text in placed if box[1] <= top < box[3]]
        cells = [Cell(next((text for box, text in level if box[0] <= x < box[2]), ""), x, x) for x in lefts]
        yield Line(cells, page, top, row.bbox[3], 0, False, table.bbox)


def _readable(text: str) -> str:
    return tidy(_LIGATURE.sub(lambda one: unicodedata.normalize("NFKC", one[0]), _UNMAPPED.sub("", text)))


def _without_running_heads(pages: Sequence[_Page]) -> list[Line]:
    """Leaves out page numbers, and what stands at the same height in the margin of most pages."""

    def key(page: _Page, line: Line) -> tuple[str, int] | None:
        is_in_margin = line.bottom < _MARGIN * page.height or line.top > (1 - _MARGIN) * page.height
        if not is_in_margin or line.table:
            return None
        return re.sub(rf"\b{line.page}\b", "#", line.text, count=1), round(line.top / 5)

    counts = Counter(key(page, line) for page in pages for line in page.lines)

    def is_running(found: tuple[str, int] | None) -> bool:
        return found is not None and (found[0].isdigit() or counts[found] > max(len(pages) / 3, 1))

    return [line for page in pages for line in page.lines if not is_running(key(page, line))]
