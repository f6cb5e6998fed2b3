"""HTML pages. Markdown and Word files are turned into HTML, and read here too."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import lxml.etree
import lxml.html

from everlearn.core.errors import InvalidInput
from everlearn.ingest.documents.blocks import (
    MINOR_HEADING,
    Block,
    Document,
    is_price,
    may_be_heading,
    tidy,
    unwrapped,
)
from everlearn.ingest.documents.html_panels import panels
from everlearn.ingest.documents.html_styles import hidden_by_sheets, is_hidden, struck_out
from everlearn.ingest.documents.html_tables import table_blocks
from everlearn.ingest.documents.lists import with_parents

Element = Any

_START = re.compile(
    r"\s*(?:<\?xml.*?>\s*)?(?:<!--.*?-->\s*)*+<(?:!doctype html|html|head|body)\b", re.I | re.S
)
_NOT_CONTENT = {
    *("script", "style", "noscript", "template", "svg", "iframe", "object", "canvas", "video", "audio"),
    *("head", "nav", "menu", "dialog", "select", "textarea"),
}
_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"}
_AROUND_THE_CONTENT = ("header", "footer")
# What pages with no landmarks usually call the same parts, in a class or an id.
_CHROME = re.compile(
    r"(?:^|\s)(?:(?:site|page|main|top|global)[-_]?)?"
    r"(?:nav|navbar|navigation|menu|footer|sidebar|breadcrumbs?|cookies?[-_]?(?:banner|bar|notice|consent))(?:\s|$)",
    re.I,
)
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "dfn", "em", "font", "i", "img", "ins"),
    *("kbd", "label", "mark", "nobr", "q", "samp", "small", "span", "strong", "sub", "sup", "time", "tt"),
    *("u", "var", "wbr", "br", "input"),
}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_HEADINGS |= dict.fromkeys(("summary", "dt", "caption", "legend", "button"), MINOR_HEADING)
_NAMED_BY = {"details": "summary", "dl": "dt | div/dt"}
_UNSTORABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LINE_BREAK = "\u2028"
_LABEL = "data-everlearn-label"  # the attribute in which a panel is given its label
_PART_LEVEL = MINOR_HEADING + 1  # of the label of a panel or a card, which is below every heading around it
_TERM_LEVEL = _PART_LEVEL + 1  # of a summary or a term, which a card may hold
_CARD_BLOCKS = 30
_LINK_SHARE, _ASIDE_LINK_SHARE = 0.8, 0.5


def is_html(start: str) -> bool:
    return bool(_START.match(start.lstrip("\ufeff")))


def read_html(markup: str) -> Document:
    """Reads a page's content, without its menus, scripts and hidden or struck-out text."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        root = lxml.html.document_fromstring(markup.encode(), parser)
    except lxml.etree.ParserError:  # nothing but comments
        return Document()
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise InvalidInput(f"the HTML can't be read to its end: {parser.error_log.last_error.message}")
    document = Document(title=tidy(root.findtext(".//title") or ""))
    document.url = next(iter(root.xpath("//link[@rel='canonical']/@href")), "").strip()
    try:
        _strip(root)
        mains = root.xpath("//main[not(ancestor::main)] | //*[@role='main'][not(//main)]")
        document.blocks = list(with_parents([block for part in mains or [root] for block in _blocks(part)]))
    except RecursionError:
        raise InvalidInput("the HTML's elements or styles are nested too deeply") from None
    return document


def _strip(root: Element) -> None:
    for element in root.iter():  # the parser lets characters through that the tree refuses in an edit
        if _UNSTORABLE.search(f"{element.text}{element.tail}"):
            element.text, element.tail = _storable(element.text or ""), _storable(element.tail or "")
    for element in hidden_by_sheets(root):
        element.set("hidden", "")
    _drop_struck_out(root)
    _name_pictures(root)
    controlled = {name for names in root.xpath("//@aria-controls") for name in names.split()}
    _label_panels(root)
    for element in list(root.iterdescendants()):
        if element.tag != "body" and (_is_chrome(element) or _is_unseen(element, controlled)):
            element.drop_tree()
        elif element.tag == "br":
            element.text = _LINE_BREAK
        elif element.tag == "sup" and element.xpath(".//a[starts-with(@href, '#')]"):  # a footnote's mark
            element.drop_tree()
        elif element.tag == "sup" and element.text:  # or £5 and a mark 1 would read as £51
            element.text = f"^{element.text}" if element.text[0].isdigit() else element.text


def _drop_struck_out(root: Element) -> None:
    """That is how a page shows an old price."""
    for element in struck_out(root).union(root.iter("del", "s", "strike")):
        if element.tag in ("td", "th"):  # which stays, or the next cell would take its column
            element.text, element[:] = None, []
        elif element.tag != "body" and element.getparent() is not None:
            element.drop_tree()


def _label_panels(root: Element) -> None:
    labels = panels(root)
    for panel, label in labels.items():
        texts = [] if label is None else label.xpath(".//text()[not(ancestor::svg or ancestor::style)]")
        panel.set(_LABEL, tidy(" ".join(texts)))
    for label in {label for label in labels.values() if label is not None}:
        label.drop_tree()


def _storable(text: str) -> str:
    return _UNSTORABLE.sub(lambda found: " " * found[0].isspace(), text)


def _name_pictures(root: Element) -> None:
    """A cell with no words, such as one with a tick, is read as a screen reader would read it."""
    for cell in root.xpath("//tr[normalize-space()][not(.//table)]/*[self::td or self::th]"):  # not layout
        if not tidy("".join(cell.xpath(".//text()[not(ancestor::svg)]"))):
            names = cell.xpath(".//@alt | .//@aria-label | .//svg/title/text()") or cell.xpath(".//@title")
            cell.text = _storable(" ".join(dict.fromkeys(names)))
        elif not tidy("".join(cell.xpath(".//text()[not(ancestor::*[@aria-hidden='true'])]"))):
            for mark in cell.xpath(".//*[@aria-hidden]"):
                del mark.attrib["aria-hidden"]


def _is_chrome(element: Element) -> bool:
    if element.tag in _NOT_CONTENT or element.get("role") in _ROLES:
        return True
    if element.tag == "button":  # one that opens a panel holds that panel's question
        return element.get("aria-expanded") is None and not element.text_content().rstrip().endswith("?")
    is_named = element.tag != "section" and _CHROME.search(
        f"{element.get('class', '')} {element.get('id', '')}"
    )
    if is_named and "menu" in is_named[0].lower() and not _is_list_of_links(element):  # a restaurant's
        return False
    if element.tag == "aside" and not is_named:  # a note, unless it mostly leads to other pages
        return _is_list_of_links(element, _ASIDE_LINK_SHARE) and not element.xpath(".//main | .//article")
    if element.tag in _AROUND_THE_CONTENT or (is_named and element.tag not in _HEADINGS):
        is_inside = element.xpath("ancestor::main | ancestor::article | ancestor::section")
        is_kept = is_inside and not is_named and element.tag != "footer"
        return not is_kept and not element.xpath(".//main | .//article | .//h1[not(.//a)]")
    return False


def _is_unseen(element: Element, controlled: set[str]) -> bool:
    """A closed panel of an accordion or of tabs is content, though it is hidden."""
    if not is_hidden(element) or element.get(_LABEL) is not None:
        return False
    is_panel = element.get("id") in controlled or element.get("role") in ("tabpanel", "region")
    before = element.getprevious()
    return not is_panel and (before is None or not before.text_content().rstrip().endswith("?"))


def _blocks(element: Element, depth: int = 0, in_cell: bool = False) -> Iterator[Block]:
    """`depth` counts the lists around the element."""
    blocks = _own_blocks(element, depth, in_cell)
    if element.get(_LABEL) or element.tag == "aside":
        return _part(Block(element.get(_LABEL, ""), "heading", _PART_LEVEL), list(blocks))
    return _named_parts(element, list(blocks)) if element.tag in _NAMED_BY else blocks


def _named_parts(element: Element, blocks: list[Block]) -> Iterator[Block]:
    """Reads what a summary or a term names as a part of its own."""
    names = {_heading_text(one) for one in element.xpath(_NAMED_BY[element.tag])}
    starts = [
        at
        for at, one in enumerate(blocks)
        if one.text in names and one == Block(one.text, "heading", MINOR_HEADING)
    ]
    yield from blocks[: min(starts, default=len(blocks))]
    for start, end in pairwise([*starts, len(blocks)]):
        name, *named = blocks[start:end]
        yield from (
            _part(name._replace(level=_TERM_LEVEL), named) if named else [name._replace(kind="text", level=0)]
        )


def _heading_text(element: Element) -> str:
    return tidy(element.text_content()).rstrip(" ¶#§")


def _own_blocks(element: Element, depth: int, in_cell: bool) -> Iterator[Block]:
    if element.tag in _HEADINGS:
        if text := _heading_text(element):
            yield Block(text, "heading", _HEADINGS[element.tag])
    elif element.tag == "table" and not _is_layout(element):
        yield from (row._replace(level=depth and depth + 1) for row in table_blocks(element, _cell_text))
    elif element.tag == "pre":
        yield Block("\n".join(filter(None, map(tidy, element.text_content().splitlines()))))
    elif element.tag in ("ul", "ol"):
        is_nested = depth > 0 and not in_cell
        if is_nested or not _is_list_of_links(element) or _is_introduced(element):
            yield from _content(element, depth + 1, in_cell)
    elif element.tag == "li":  # whose paragraphs are one item
        blocks = _content(element, depth or 1, in_cell)
        for (kind, level), group in groupby(blocks, lambda block: (block.kind, block.level)):
            run = list(group)
            is_own = kind == "item" and level == (depth or 1)
            yield from [Block("\n".join(one.text for one in run), kind, level)] if is_own else run
    else:
        yield from _content(element, depth, in_cell)


def _is_layout(table: Element) -> bool:
    """Headings show that a table only places a page's parts, unless they name its columns."""
    name = "ancestor::th or (count(../../td[h2 or h3]) > 1 and normalize-space(..) = normalize-space())"
    return bool(table.xpath(f".//table | .//h1 | (.//h2 | .//h3)[not({name})]"))


def _cell_text(cell: Element) -> str:
    return tidy(" ".join(block.text for block in with_parents(list(_content(cell, 1, in_cell=True)))))


def _content(element: Element, depth: int, in_cell: bool) -> Iterator[Block]:
    """Yields each run of inline children as a paragraph, and the other children's own blocks."""
    children = {
        child: list(_blocks(child, depth, in_cell))
        for child in element
        if not all(one.tag in _INLINE for one in child.iter())
    }
    cards = {
        child: card for child, blocks in children.items() if not in_cell and (card := _card(child, blocks))
    }
    if len(cards) > 1:
        children |= cards
    run: list[Element | str] = [element.text or ""]
    for child in element:
        if child in children:
            yield from _paragraph(run, depth, in_cell)
            yield from children[child]
            run = []
        else:
            run.append(child)
        run.append(child.tail or "")
    yield from _paragraph(run, depth, in_cell)


def _part(label: Block, blocks: list[Block]) -> Iterator[Block]:
    """Puts blocks under a label, which their own headings don't replace and which ends with them."""
    if not blocks:
        return
    if blocks[0].kind != "heading" or blocks[0].text != label.text:
        yield label
    for block in blocks:
        yield block._replace(level=block.level + label.level) if block.kind in ("heading", "end") else block
    yield Block("", "end", label.level)


def _card(element: Element, blocks: list[Block]) -> list[Block]:
    """Reads a small box with a name and a price as a part of its own. Gives nothing for any other."""
    is_box = element.tag in ("div", "section", "article", "li", "a") and len(blocks) <= _CARD_BLOCKS
    if (
        not is_box
        or any(one.kind == "end" and one.level < _TERM_LEVEL for one in blocks)
        or not any(is_price(one.text) for one in blocks)
    ):
        return []
    rest = [
        one._replace(kind="text") if one.kind == "heading" and is_price(one.text) else one for one in blocks
    ]
    headings = [one for one in rest if one.kind == "heading"]
    if headings and headings[0] in rest[:3]:
        name, *others = headings
        is_one = all(other.level != name.level for other in others)
        return list(_part(name, [one for one in rest if one is not name])) if is_one else []
    names = [one.text for one in blocks[:2] if one.kind == "text" and may_be_heading(one.text)]
    is_plain = names and not headings and blocks[0].kind == "text"
    return list(_part(Block(names[0], "heading", _PART_LEVEL), rest)) if is_plain else []


def _paragraph(run: list[Element | str], depth: int, in_cell: bool) -> Iterator[Block]:
    texts = (part if isinstance(part, str) else part.text_content() for part in run)
    text = unwrapped("".join(texts).split(_LINE_BREAK))
    if not (text if in_cell else any(map(str.isalnum, text))):  # in a table, a tick or a dash is a value
        return
    is_marked_up = not depth and not any(
        isinstance(part, str) and any(map(str.isalnum, part)) for part in run
    )
    marked = [part for part in run if not isinstance(part, str) and part.text_content().strip()]
    tags = {part.tag for part in marked}
    is_link = is_marked_up and tags == {"a"} and all(map(_leads_elsewhere, run))
    if is_marked_up and tags <= {"b", "strong"} and may_be_heading(text):
        yield Block(text, "heading", MINOR_HEADING)
    elif not is_link or _is_introduced(marked[0]):
        yield Block(text, "item" if depth else "text", depth)


def _is_introduced(element: Element) -> bool:
    """Whether the words before some links end in a colon. Links within the page are only its contents."""
    if all(link.get("href", "").startswith("#") for link in element.iter("a")):
        return False
    for one in (element, *element.iterancestors()):
        for before in one.itersiblings(preceding=True):
            if text := tidy(before.text_content() + (before.tail or "")):
                return text.endswith((":", "："))
        if one.getparent() is not None and (text := tidy(one.getparent().text or "")):
            return text.endswith((":", "："))
    return False


def _leads_elsewhere(part: Element | str) -> bool:
    """A link's text is content only if it is an address or a number."""
    return isinstance(part, str) or not re.search(r"@|\d{3}|\w\.\w", part.text_content())


def _is_list_of_links(element: Element, share: float = _LINK_SHARE) -> bool:
    linked = sum(len(tidy(one.text_content())) for one in element.iter("a") if _leads_elsewhere(one))
    return linked > share * len(tidy(element.text_content()))
