"""Markdown and plain text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from everlearn.ingest.documents.blocks import (
    MINOR_HEADING,
    Block,
    Document,
    goes_on,
    has_header,
    is_item,
    may_be_heading,
    table_rows,
    tidy,
    unwrapped,
    without_bullet,
)
from everlearn.ingest.documents.html import read_html
from everlearn.ingest.documents.lists import with_parents

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:#[^\n]*\n)*[\w-]+ ?[:=].*?)\n\1[ \t]*\n", re.S)
_SETTING = re.compile(r"""^(title|url) ?[:=] *(["']?)(.*?)\2 *$""", re.M)
_MARKDOWN = re.compile(r"^(?:#{1,6} \S|\|? ?:?-{3,}:? ?\|)", re.M)
_UNDERLINE = re.compile(r"\s*(?:={3,}|-{3,})\s*")
_COLUMN_GAP = re.compile(r"\t+ *| {3,}")
_LABEL_WORDS = 4
_markdown = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])


def read_markdown(source: str) -> Document:
    source = source.lstrip("\ufeff").replace("\xa0", " ").replace("\0", "")  # as pasted from a web page
    front = _FRONT_MATTER.match(source)
    document = read_html(f"<body>{_markdown.render(source[front.end() if front else 0 :])}")
    settings = {name: value for name, _, value in _SETTING.findall(front[2] if front else "")}
    if "title" in settings:
        document.blocks.insert(0, Block(tidy(settings["title"]), "heading", 0))
    document.url = settings.get("url", "")
    return document


def read_plain_text(source: str) -> Document:
    """Reads text as it stands, unless it has Markdown's headings or tables."""
    if _MARKDOWN.search(source):
        return read_markdown(source)
    paragraphs = (part.splitlines() for part in re.split(r"\n\s*\n", source.lstrip("\ufeff")))
    filled = ([line for line in lines if tidy(line)] for lines in paragraphs)
    blocks = list(with_parents([block for lines in filled if lines for block in _blocks(lines)]))
    if blocks and blocks[0].kind == "heading":
        blocks[0] = blocks[0]._replace(level=1)
    return Document(blocks)


def _blocks(lines: list[str]) -> Iterator[Block]:
    first = tidy(lines[0])
    is_underlined = len(lines) > 1 and _UNDERLINE.fullmatch(lines[1])
    is_parent = len(lines) > 1 and _indent(lines[1]) > _indent(lines[0])
    stands_out = len(lines) == 1 or (first.isupper() and not is_parent) or first.endswith("?")
    if is_underlined or (stands_out and may_be_heading(first) and not is_item(first) and ": " not in first):
        yield Block(first, "heading", 2 if is_underlined else MINOR_HEADING)
        lines = lines[1:]
    lines = [line for line in lines if not _UNDERLINE.fullmatch(line)]
    rows = [list(map(tidy, _COLUMN_GAP.split(line.strip()))) for line in lines]
    items = list(_items(lines))
    is_nested = any(below.level > above.level for above, below in pairwise(items))
    is_table = len(rows) > 1 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1
    if is_table and not (is_nested and is_item(items[0].text)):
        yield from table_rows(rows[0] if has_header(rows) else [], rows)
    elif is_nested or (items and is_item(items[0].text)):
        yield from items
    elif text := unwrapped(lines):
        yield Block(text)


def _items(lines: list[str]) -> Iterator[Block]:
    """Reads lines as a list, in which an item is as deep as it is indented."""
    runs: list[list[str]] = []
    for line in lines:
        if runs and _continues(runs[-1], line, is_first=len(runs) == 1):
            runs[-1].append(line)
        else:
            runs.append([line])
    return (Block(unwrapped(run), "item", 1 + _indent(run[0])) for run in runs)


def _continues(item: list[str], line: str, is_first: bool) -> bool:
    first, text = tidy(item[0]), tidy(line)
    name = without_bullet(first)
    is_label = name.endswith(":") or (may_be_heading(name) and len(name.split()) <= _LABEL_WORDS)
    if is_item(first) and not is_label and not is_item(text) and _indent(line) > _indent(item[0]):
        return True  # a hanging indent
    steps_out = not is_first and _indent(line) < _indent(item[0]) and not text[0].islower()
    return not steps_out and goes_on(tidy(item[-1]), text)


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())
