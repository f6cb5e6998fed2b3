"""Finds the panels of tabs and accordions, and the label that opens each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from everlearn.ingest.documents.blocks import may_be_heading, tidy
from everlearn.ingest.documents.html_styles import is_hidden

Element = Any
Pairs = Iterator[tuple[Element, Element]]

_OPENERS = "//button[not(@type='submit')] | //a[starts-with(@href, '#')] | //*[@role='tab' or @role='button']"
_PANELS = ("div", "section", "article", "ul", "ol", "table", "p")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "summary", "dt")
_LABEL_CHARS = 200


def panels(root: Element) -> dict[Element, Element | None]:
    """Gives each panel's label, or None where that is a heading, which names the panel as it stands."""
    openers = [one for one in root.xpath(_OPENERS) if _is_label(one)]
    heads = dict.fromkeys(map(_outermost, openers))
    found: dict[Element, Element | None] = {}
    for label, panel in (*_by_name(root, openers), *_by_order(heads), *_by_place(root, heads)):
        if panel.tag in _PANELS and not panel.xpath(".//main | .//h1") and panel not in label.iterancestors():
            is_heading = any(one.tag in _HEADINGS for one in _outermost(label).iter())
            found.setdefault(panel, None if is_heading and _outermost(label).getnext() is panel else label)
    return found


def _by_name(root: Element, openers: list[Element]) -> Pairs:
    """Tabs that give their panels' ids, in whichever attribute, and panels that give their tabs'."""
    named = {one.get("id"): one for one in root.xpath("//*[@id]")}
    labels: dict[Element, Element] = {}
    for opener in openers:
        for name, value in opener.items():
            is_pointer = name in ("aria-controls", "href") or name.startswith("data-")
            if is_pointer and (panel := named.get(value.removeprefix("#"))) is not None:
                labels.setdefault(panel, opener)
    for panel in root.xpath("//*[@role='tabpanel']"):
        if (label := named.get(panel.get("aria-labelledby"))) is not None and _is_label(label):
            labels[panel] = label
    # A link to one place in the page is no tab.
    alike = Counter((panel.getparent(), _look(panel)) for panel in labels)
    for panel, label in labels.items():
        is_next = _outermost(label).getnext() is panel
        if is_next or panel.get("role") == "tabpanel" or alike[panel.getparent(), _look(panel)] > 1:
            yield label, panel


def _by_order(heads: dict[Element, None]) -> Pairs:
    """A bar of tabs, and then as many panels."""
    for bar in dict.fromkeys(head.getparent() for head in heads):
        if bar is None or len(tabs := [one for one in bar if one in heads]) < 2:
            continue
        after = list(
            islice((_outermost(bar) if len(tabs) == len(bar) else tabs[-1]).itersiblings(), len(tabs))
        )
        for parts in (after, list(after[0]) if after else []):
            is_set = len(parts) == len(tabs) and len(set(map(_look, parts))) == 1
            if is_set and any(is_hidden(one) or one.get("role") == "tabpanel" for one in parts):
                yield from zip(tabs, parts, strict=True)
                break


def _by_place(root: Element, heads: dict[Element, None]) -> Pairs:
    """An accordion, in which each label is followed by its panel and by nothing else."""
    alike = defaultdict(list)
    for panel in root.iter(*_PANELS):
        label, after = panel.getprevious(), panel.getnext()
        if label is None or panel in heads or not (label in heads or is_hidden(panel)):
            continue
        if _is_label(label) and (label in heads or after is None or _look(after) == _look(label)):
            alike[_look(label), _look(panel)].append((label, panel))
    for (look, panel_look), pairs in alike.items():
        before = pairs[0][0].getprevious()
        follows_content = before is not None and _look(before) == panel_look  # as a button to buy does
        is_series = len({label.text_content() for label, _ in pairs}) > 1 and not follows_content
        for label, panel in pairs:
            if label in heads:
                is_panel = is_hidden(panel) or (is_series and panel.tag == "div")
            else:
                is_named = may_be_heading(tidy(label.text_content()))
                is_panel = is_named and (label.tag in _HEADINGS or (is_series and look != panel_look))
            if is_panel:
                yield label, panel


def _is_label(element: Element) -> bool:
    text = tidy(element.text_content())
    return len(text) <= _LABEL_CHARS and any(map(str.isalnum, text))


def _outermost(element: Element) -> Element:
    """Steps out of the wrappers that hold nothing else."""
    while (parent := element.getparent()) is not None and len(parent) == 1 and parent.tag != "body":
        if tidy(f"{parent.text or ''}{element.tail or ''}"):
            break
        element = parent
    return element


def _look(element: Element) -> tuple[str, ...]:
    return element.tag, *element.get("class", "").split()[:1]
