"""What a page's own styles hide or strike out."""

import re
from collections.abc import Iterator
from typing import Any

import cssselect
import lxml.etree
import tinycss2

Element = Any

_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def is_hidden(element: Element) -> bool:
    is_marked = element.get("hidden") is not None or element.get("aria-hidden") == "true"
    return bool(is_marked or _HIDDEN.search(element.get("style", "")))


def struck_out(root: Element) -> set[Element]:
    """Finds the elements for which the rule that wins draws a line through the text."""
    sheets = [one.text or "" for one in root.iter("style") if one.get("media", "").strip() != "print"]
    found = []
    if any("line-through" in sheet.lower() for sheet in sheets):
        for rule in (rule for sheet in sheets for rule in _rules(tinycss2.parse_stylesheet(sheet))):
            for is_important, is_struck in _decorations(rule.content):
                matches = _matches(root, tinycss2.serialize(rule.prelude))
                found += [((is_important, False, rank), one, is_struck) for rank, one in matches]
    for one in root.xpath("//*[@style]"):
        for is_important, is_struck in _decorations(one.get("style")):
            found.append(((is_important, True, (0, 0, 0)), one, is_struck))
    winners = {one: is_struck for _, one, is_struck in sorted(found, key=lambda match: match[0])}
    return {one for one, is_struck in winners.items() if is_struck}


def _rules(rules: list[Any]) -> Iterator[Any]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content and tinycss2.serialize(rule.prelude).strip() != "print":
            yield from _rules(tinycss2.parse_rule_list(rule.content))


def _decorations(content: Any) -> Iterator[tuple[bool, bool]]:
    for one in tinycss2.parse_blocks_contents(content):
        if one.type == "declaration" and one.lower_name in ("text-decoration", "text-decoration-line"):
            yield one.important, "line-through" in tinycss2.serialize(one.value).lower()


def _matches(root: Element, selectors: str) -> list[tuple[tuple[int, int, int], Element]]:
    try:
        return [
            (selector.specificity(), element)
            for selector in cssselect.parse(selectors)
            if not selector.pseudo_element
            for element in root.xpath(cssselect.HTMLTranslator().selector_to_xpath(selector))
        ]
    except (cssselect.SelectorError, lxml.etree.XPathError, ValueError):  # as a browser skips such a rule
        return []
