"""Lets a row's words serve other expressed values, where the row has its own letter for letter."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean

from everlearn.core.priority import yield_to_requests
from everlearn.generation.lang import Language
from everlearn.generation.shapes import Form, Part, Shape, as_quoted
from everlearn.generation.templates import Aligned

_MIN_ROWS, _MIN_SHARE = 4, 0.25  # of a slot's rows, which have its values letter for letter


class ValueLists:
    """Learns how a domain's rows list each slot's values: "an action shooter", but "PC and Xbox"."""

    def __init__(self, rows: Sequence[Aligned], language: Language) -> None:
        self._language = language
        spaced, uses, as_given = Counter[str](), Counter[str](), Counter[str]()
        places: dict[str, list[float]] = defaultdict(list)
        for row in yield_to_requests(rows):
            for run, found in _lists(row.template, row.shape):
                uses[run[0].slot] += 1
                as_given[run[0].slot] += bool(found)
                if found and len(run) > 1:
                    said = found[0].lower()
                    spaced[run[0].slot] += -1 if " and " in said else 1
                    for at, part in enumerate(sorted(run, key=lambda part: said.find(part.value.lower()))):
                        places[part.value].append(at / (len(run) - 1))
        # That one status reads well in "was [status]" says nothing of the others.
        self._open = {
            slot for slot, count in as_given.items() if count >= max(_MIN_ROWS, _MIN_SHARE * uses[slot])
        }
        self._spaced = set(+spaced)
        self._places = {value: fmean(seen) for value, seen in places.items()}

    def opened(self, template: str, shape: Shape) -> tuple[str, Shape]:
        """Puts a placeholder in the place of each list, as if it were one quoted value."""
        parts: list[Part] = []
        opened = template
        for run, found in _lists(template, shape):
            if found and opened.count(found[0]) == 1 and self._suits_others(run[0], template[found.end() :]):
                run = [as_quoted(run[0])]
                opened = opened.replace(found[0], run[0].placeholder)
            parts += run
        return opened, tuple(parts)

    def filled(self, template: str, items: Sequence[Part]) -> str:
        """Puts the items' expressed values in the places that `opened` made."""
        for slot in dict.fromkeys(part.slot for part in items if part.value):
            run = [part for part in items if part.slot == slot]
            before, found, after = template.partition(as_quoted(run[0]).placeholder)
            if slot in self._spaced:
                run.sort(key=lambda part: self._places.get(part.value, 0.5))
            if found:
                template = self._language.with_list(before, run, after, slot in self._spaced)
        return template

    def _suits_others(self, part: Part, after: str) -> bool:
        """ "An action shooter" ends in a noun, which another list may not. "An action game" has its own."""
        following = self._language.terms(after)
        has_a_noun = bool(following) and following[0].is_content
        return part.slot in self._open and (has_a_noun or part.slot not in self._spaced)


def matched(key: Shape, items: Sequence[Part]) -> Shape:
    """Gives the items that an opened template for `key` would state. None, if a slot's would not all fit."""
    found: list[Part] = []
    for slot in dict.fromkeys(part.slot for part in key):
        own = [part for part in items if part.slot == slot]
        wanted = sorted((part.slot, part.form, part.value) for part in key if part.slot == slot)
        is_a_list = bool(own) and all(part.value for part in own) and wanted == [(slot, Form.QUOTED, "")]
        if not is_a_list and sorted((part.slot, part.form, part.value) for part in own) != wanted:
            return ()
        found += own
    return tuple(found)


def _lists(template: str, shape: Shape) -> Iterator[tuple[list[Part], re.Match[str] | None]]:
    """Gives each slot's items, with the one place where the template lists their expressed values."""
    for _, group in groupby(shape, key=lambda part: part[:4]):
        run = list(group)
        value = "|".join(re.escape(part.value) for part in run)
        pattern = rf"(?<![\w-])(?:{value})(?:(?:,|,? and)? (?:{value})){{{len(run) - 1}}}(?![\w-])"
        found = list(re.finditer(pattern, template, re.IGNORECASE)) if run[0].value else []
        yield run, found[0] if len(found) == 1 else None
