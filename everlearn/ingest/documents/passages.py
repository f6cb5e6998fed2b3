"""Cuts a document's blocks into passages, each with its title, section and page."""

import hashlib
import json
import math
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.core.fields import optional_name, required
from everlearn.core.json_text import scalar_text
from everlearn.core.settings import Limits
from everlearn.core.text import checked_unicode
from everlearn.ingest.documents.blocks import Block, Document, is_price
from everlearn.ingest.documents.html import is_html, read_html
from everlearn.ingest.documents.text import read_markdown
from everlearn.qa.rows import MAX_PASSAGE_CHARS, Passage
from everlearn.qa.sentences import sentence_spans, sentences

_SHORT_CHARS = 120  # a paragraph this short is seldom understood alone
_JOINED_CHARS = 500
_NAME_CHARS = 200
_SECTION_CHARS = 600


def passages_of_row(row: Mapping[str, Any], limits: Limits) -> list[Passage]:
    """Cuts a row's `document`, which is Markdown, plain text or an HTML page."""
    source = checked_unicode(scalar_text(required(row, "document"), "'document'")).replace("\r\n", "\n")
    document = read_html(source) if is_html(source) else read_markdown(source)
    document.url = optional_name(row, "url", limits) or document.url
    return passages_of(document, title=optional_name(row, "title", limits))


def passages_of(document: Document, file: str = "", title: str = "") -> list[Passage]:
    """With no `title`, it is the first heading if that is above all others, or what the file says it is."""
    blocks = [block for block in document.blocks if block.text or block.kind == "end"]
    blocks = _with_bare_headings_as_text(_with_prices_as_text(blocks))
    headings = [block for block in blocks if block.kind == "heading"]
    if headings and headings[0] in blocks[:3] and all(one.level > headings[0].level for one in headings[1:]):
        title = title or headings[0].text
    title = _name(title or document.title or PurePosixPath(file).stem.replace("_", " "))
    passages = [
        Passage(part, title, section, block.page, document.url[:1_000], file, "", block.kind == "row")
        for section, block in _joined(list(_in_sections(blocks, title)))
        for part in _parts(unicodedata.normalize("NFC", block.text))
    ]
    if not passages:
        raise InvalidInput("the document has no text")
    content = json.dumps([passage.to_json() for passage in passages])
    edition = hashlib.sha256(content.encode()).hexdigest()[:12]
    return [replace(passage, edition=edition) for passage in passages]


def _name(text: str) -> str:
    return unicodedata.normalize("NFC", text[:_NAME_CHARS]).strip()


def _with_prices_as_text(blocks: list[Block]) -> list[Block]:
    """Where every price in large letters comes straight after a heading, they belong to those headings."""
    above = [0, *(block.level if block.kind == "heading" else 0 for block in blocks)]
    pairs = [(block.level if block.kind == "heading" else 0, above[at]) for at, block in enumerate(blocks)]
    priced = {pair for pair, block in zip(pairs, blocks, strict=True) if pair[0] and is_price(block.text)}
    priced = {(level, name) for level, name in priced if name and (level, 0) not in priced}
    found = []
    for (level, name), block in zip(pairs, blocks, strict=True):
        # Words, such as "Free" or "From £5", count only if they outrank the heading that they follow.
        is_figure = level < name or (is_price(block.text) and not block.text[0].isalpha())
        found.append(block._replace(kind="text") if (level, name) in priced and is_figure else block)
    return found


def _with_bare_headings_as_text(blocks: list[Block]) -> list[Block]:
    """A heading with nothing under it says something itself, as a price in large letters does."""
    found = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        is_bare = following is None or (
            following.kind in ("heading", "end") and following.level <= block.level
        )
        found.append(block._replace(kind="text") if block.kind == "heading" and is_bare else block)
    return found


def _in_sections(blocks: Sequence[Block], title: str) -> Iterator[tuple[str, Block]]:
    open_headings: list[Block] = []
    section = ""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind in ("heading", "end"):
            open_headings = [one for one in open_headings if one.level < block.level]
            open_headings += [block] if block.kind == "heading" else []
            names = [name for one in open_headings if (name := _name(one.text)) != title]
            section = " > ".join(name[: _SECTION_CHARS // len(names)].strip() for name in names)
            if block.text.endswith(":") and following and following.kind == "item":
                yield section, block._replace(kind="text")  # a reply that quotes the list needs it too
        else:
            yield section, block


def _joined(blocks: Sequence[tuple[str, Block]]) -> list[tuple[str, Block]]:
    """Keeps a list with the words that introduce it, and a short paragraph with its neighbour."""
    joined: list[tuple[str, Block]] = []
    lead = ""  # which every passage of a long list or of a table needs
    for section, block in blocks:
        last = joined[-1][1] if joined and joined[-1][0] == section else None
        if block.kind == "text" or last is None:
            lead = _introduction(block.text)
        if last and _may_join(last, block):
            joined[-1] = section, last._replace(text=f"{last.text}\n{block.text}")
        elif lead and last and block.kind != "text":
            if last.text == lead:
                joined.pop()
            joined.append((section, block._replace(text=f"{lead}\n{block.text}")))
        else:
            joined.append((section, block))
    return joined


def _introduction(text: str) -> str:
    """Gives a paragraph that ends in a colon, or its last sentence if it is long."""
    options = (text, sentences(text)[-1]) if text.endswith(":") else ()
    return next((one for one in options if len(one) <= 2 * _SHORT_CHARS), "")


def _may_join(last: Block, block: Block) -> bool:
    size = len(last.text) + len(block.text)
    if "row" in (last.kind, block.kind) or last.page != block.page:  # a reader mixes a table's rows up
        return False
    if block.kind == "item" or last.text.endswith(":"):
        return size < MAX_PASSAGE_CHARS
    return size < _JOINED_CHARS and min(len(last.text), len(block.text)) < _SHORT_CHARS


def _parts(text: str) -> Iterator[str]:
    """Cuts a long paragraph between sentences, into parts of about one size that share a sentence."""
    if len(text) <= MAX_PASSAGE_CHARS:
        yield text
        return
    size = len(text) / math.ceil(len(text) / (0.8 * MAX_PASSAGE_CHARS))
    run: list[tuple[int, int]] = []
    for start, end in sentence_spans(text):
        if run and (end - run[0][0] > MAX_PASSAGE_CHARS or run[-1][1] - run[0][0] > size):
            yield text[run[0][0] : run[-1][1]]
            run = run[-1:] if len(run) > 1 and end - run[-1][0] < MAX_PASSAGE_CHARS / 2 else []
        if end - start > MAX_PASSAGE_CHARS:
            yield from textwrap.wrap(text[start:end], int(size), break_on_hyphens=False)
        else:
            run.append((start, end))
    if run:
        yield text[run[0][0] : run[-1][1]]
