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


def hidden_by_sheets(root: Element) -> set[Element]:
    """Finds what is hidden on every screen. What holds the whole content only waits for a script."""
    hidden = _styled(root, ("display",), "none") | _styled(root, ("visibility",), "hidden")
    main = root.xpath("//main | //*[@role='main']")
    around = (one for part in (*root.xpath("(//h1)[1]"), *main) for one in part.iterancestors())
    return hidden.difference(main, around)


def struck_out(root: Element) -> set[Element]:
    return _styled(root, ("text-decoration", "text-decoration-line"), "line-through", on_any_screen=True)


def _styled(root: Element, names: tuple[str, ...], word: str, on_any_screen: bool = False) -> set[Element]:
    """Finds the elements for which the rule that wins gives one of these properties this word."""
    sheets = list(root.iter("style"))
    if not any(word in (sheet.text or "").lower() for sheet in sheets):
        sheets = []
    classes = {name for given in root.xpath("//@class") for name in given.split()} if sheets else set()
    found = []
    for sheet in sheets:
        for rule, is_conditional in _rules(
            tinycss2.parse_stylesheet(sheet.text or ""), sheet.get("media", "")
        ):
            for is_important, has_word in _declarations(rule.content, names, word):
                if on_any_screen or not (has_word and is_conditional):
                    matches = _matches(root, tinycss2.serialize(rule.prelude), classes)
                    found += [((is_important, False, rank), one, has_word) for rank, one in matches]
    for one in root.xpath("//*[@style]"):
        for is_important, has_word in _declarations(one.get("style"), names, word):
            found.append(((is_important, True, (0, 0, 0)), one, has_word))
    winners = {one: has_word for _, one, has_word in sorted(found, key=lambda match: match[0])}
    return {one for one, has_word in winners.items() if has_word}


def _rules(rules: list[Any], condition: str, is_conditional: bool = False) -> Iterator[tuple[Any, bool]]:
    """Yields the rules for screens, and whether each holds only on some, such as narrow ones."""
    if condition.strip() == "print":
        return
    is_conditional |= "(" in condition
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule, is_conditional
        elif rule.type == "at-rule" and rule.content:
            inner = tinycss2.parse_rule_list(rule.content)
            yield from _rules(inner, tinycss2.serialize(rule.prelude), is_conditional)


def _declarations(content: Any, names: tuple[str, ...], word: str) -> Iterator[tuple[bool, bool]]:
    for one in tinycss2.parse_blocks_contents(content):
        if one.type == "declaration" and one.lower_name in names:
            yield one.important, word in tinycss2.serialize(one.value).lower()


def _matches(root: Element, selectors: str, classes: set[str]) -> list[tuple[tuple[int, int, int], Element]]:
    try:
        return [
            (selector.specificity(), element)
            for selector in cssselect.parse(selectors)
            if not selector.pseudo_element and classes.issuperset(_classes_of(selector.parsed_tree))
            for element in root.xpath(cssselect.HTMLTranslator().selector_to_xpath(selector))
        ]
    except (cssselect.SelectorError, lxml.etree.XPathError, ValueError):  # as a browser skips such a rule
        return []


def _classes_of(part: Any) -> Iterator[str]:
    """Yields classes that a match needs. They rule out most of a framework's rules with no search."""
    if isinstance(part, cssselect.parser.Class):
        yield part.class_name
    elif isinstance(part, cssselect.parser.CombinedSelector):
        yield from _classes_of(part.subselector)
    if hasattr(part, "selector"):
        yield from _classes_of(part.selector)
