"""Takes the values out of acts and rows, in the way that one version has chosen for each domain."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Self

from everlearn.acts import Act, with_domain
from everlearn.core.priority import yield_to_requests
from everlearn.generation.example import GenerationExample
from everlearn.generation.expressed import ExpressedValues, Slot, find_expressed
from everlearn.generation.lang import ENGLISH, Language, language_of
from everlearn.generation.shapes import Shape, normal_name, shape_of
from everlearn.generation.templates import Aligned, align

TaskRow = tuple[str, GenerationExample]  # with its task's name, which is its domain if it names none

_FILE = "expressed.json"
_LANGUAGE_SAMPLE = 100  # rows of a domain


class Delexicalizer:
    """Knows each domain's language, and which of its values are expressed."""

    def __init__(self, rows: Sequence[TaskRow] = (), slots: Mapping[Slot, bool] | None = None) -> None:
        self.expressed = ExpressedValues(slots or {}, (with_domain(row.act, name) for name, row in rows))
        texts: dict[str, list[str]] = defaultdict(list)
        for name, row in yield_to_requests(rows):
            sample = texts[normal_name(row.act[0].domain or name)]
            if len(sample) < _LANGUAGE_SAMPLE:
                sample.append(_without_values(row))
        self._usual = language_of((text for sample in texts.values() for text in sample), ENGLISH)
        self.languages = {domain: language_of(sample, self._usual) for domain, sample in texts.items()}

    @classmethod
    def learned(cls, rows: Sequence[TaskRow], inherited: Mapping[Slot, bool] | None = None) -> Self:
        """Chooses the slots to express from the rows, on top of those that a parent version chose."""
        found = find_expressed((with_domain(row.act, name), row.text) for name, row in rows)
        return cls(rows, {**found, **(inherited or {})})

    def language(self, shape: Shape) -> Language:
        """Gives the language of the shape's domain, or else that of most rows."""
        return self.languages.get(shape[0].domain, self._usual)

    def row(self, act: Act, text: str, task_name: str) -> Aligned:
        """Turns a task's row into a template that is fit for customers' eyes."""
        act = with_domain(act, task_name)
        act, shape = self.expressed.applied(act, shape_of(act))
        language = self.language(shape)
        aligned = align(act, shape, text, language)
        return replace(aligned, template=language.polished(aligned.template, shape[-1].asks))

    def rows(self, rows: Iterable[TaskRow]) -> list[Aligned]:
        return [self.row(row.act, row.text, name) for name, row in yield_to_requests(rows)]

    def save(self) -> dict[str, bytes]:
        """Stores the slots' names alone. Their values come from the rows, and are forgotten with them."""
        slots = sorted([*slot, is_list] for slot, is_list in self.expressed.slots.items())
        return {_FILE: json.dumps(slots).encode()} if slots else {}


def stored_slots(files: Mapping[str, bytes]) -> dict[Slot, bool]:
    """Reads the slots that a version expresses."""
    slots = json.loads(files[_FILE]) if _FILE in files else []
    return {(domain, name): is_list for domain, name, is_list in slots}


def _without_values(row: GenerationExample) -> str:
    """Names belong to no language."""
    text = row.text[:500]
    for item in row.act:
        text = text.replace(item.value, " ") if item.value and len(item.value) > 3 else text
    return text
