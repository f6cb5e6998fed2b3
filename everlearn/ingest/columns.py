"""Finds which column, or which field of a JSON row, holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

from everlearn.core.errors import InvalidInput, excerpt, unknown
from everlearn.core.examples import Kind, kind_named

# The first name of each is ours, and wins where a file has several.
_NAMES = {
    "act": ("act", "mr", "da", "acts", "dialog_act", "dialogue_act", "meaning_representation"),
    "text": (
        "text",
        "utterance",
        "sentence",
        "ref",
        "reference",
        "human_reference",
        "target",
        "query",
        "message",
    ),
    "label": ("label", "intent", "category", "class"),
    "question": ("question",),
    "context": ("context", "passage"),
    "answers": ("answers", "answer", "answer_text", "answers_text"),
    "answer_start": ("answer_start", "answers_answer_start"),
    "domain": ("domain",),
}
# By the field that marks a kind of row: those that it needs, and those that it may have.
_FIELDS = {
    "act": (("act", "text"), ("domain",)),
    "context": (("question", "context", "answers"), ("answer_start", "domain")),
    "label": (("text", "label"), ("domain",)),
}
_MARKERS = {Kind.GENERATION: "act", Kind.QA: "context", Kind.CLASSIFICATION: "label"}
_DECORATION = re.compile(r"[\s_\-.:*#'\"\ufeff\u200b]+")
NEEDED = "text and label, act and text, or question, context and answers"
HOW_TO_NAME = (
    "set `columns` (--columns), as in 'text=Comment,label=Topic', or as in 'label,text' if there is no header"
)

Places = dict[str, tuple[int, ...]]


def plain_name(name: str) -> str:
    """`Answer start:`, `answerStart` and `answer_start` are one name."""
    return _DECORATION.sub("", name.lower()) or name.strip()


_FIELD_BY_NAME = {plain_name(name): field for field, names in _NAMES.items() for name in names}


@dataclass(frozen=True)
class Columns:
    """What the user has said about them, which may be nothing."""

    by_name: tuple[tuple[str, str], ...] = ()  # our field, and the file's name for it
    in_order: tuple[str, ...] = ()  # for a table with no header
    sheets: tuple[str, ...] = ()
    kind: Kind | None = None  # settles a file that has the columns of two

    @classmethod
    def parse(cls, written: str | None, kind: str | None = None) -> Self:
        parts = [part.partition("=") for part in written.split(",")] if written else []
        pairs = [(field.strip().lower(), name.strip().lower()) for field, _, name in parts]
        sheets = tuple(name for field, name in pairs if field == "sheet" and name)
        pairs = [
            (_FIELD_BY_NAME.get(plain_name(field), field), name) for field, name in pairs if field != "sheet"
        ]
        for field, _ in pairs:
            if field not in (*_NAMES, "", "-"):
                raise InvalidInput(f"`columns`: {unknown('field', field, (*_NAMES, 'sheet'))}")
        common = cls(sheets=sheets, kind=kind_named(kind) if kind else None)
        if not any(name for _, name in pairs):
            return replace(common, in_order=tuple(field for field, _ in pairs))
        if not all(field in _NAMES and name for field, name in pairs):
            raise InvalidInput(f"`columns` can't be read; {HOW_TO_NAME}")
        return replace(common, by_name=tuple((field, plain_name(name)) for field, name in pairs))

    def places(self, names: Sequence[str]) -> Places:
        """Where each of our fields is. Some that a row needs may be missing."""
        return _places(self, tuple(names))


NO_COLUMNS = Columns()


def is_complete(places: Places) -> bool:
    return any(places.keys() >= set(needed) for needed, _ in _FIELDS.values())


def picked(places: Places, cells: Sequence[Any]) -> dict[str, Any]:
    """Columns given to one field, such as a title and a body, are joined."""
    return {
        field: cells[where[0]]
        if len(where) == 1
        else " ".join(str(cells[at]).strip() for at in where if cells[at] not in (None, ""))
        for field, where in places.items()
    }


def sources(places: Places, names: Sequence[str] | None) -> str:
    """Says where each field was taken from: by the columns' names, or by their numbers if they have none."""
    return ", ".join(
        f"{field} from " + " and ".join(listed([names[at]]) if names else f"column {at + 1}" for at in where)
        for field, where in places.items()
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(excerpt(name, 30) for name in names[:12]) or "none"


@lru_cache(maxsize=64)
def _places(columns: Columns, names: tuple[str, ...]) -> Places:
    plain = [plain_name(name) for name in names]
    given: Places = {}
    named = [(field, plain.index(name)) for field, name in columns.by_name if name in plain]
    for field, place in named or _numbered(columns.in_order):
        given[field] = (*given.get(field, ()), place)
    if columns.in_order or len(named) < len(columns.by_name):
        return given if columns.in_order else {}

    taken = {place for where in given.values() for place in where}
    found = {
        field: [
            place
            for place, name in enumerate(plain)
            if _FIELD_BY_NAME.get(name) == field and place not in taken
        ]
        for field in _NAMES
    }
    markers = [marker for marker in _FIELDS if marker in given] or [
        marker
        for marker in _FIELDS
        if found[marker] and (marker != "context" or found["question"] or "question" in given)
    ]
    marker = markers[0] if markers else "context" if found["question"] else None
    marker = _MARKERS[columns.kind] if columns.kind else marker
    if marker == "label" and not found["text"]:
        found["text"] = found["question"]
    needed, optional = _FIELDS[marker] if marker else (("text",), ())
    for field in (field for field in (*needed, *optional) if found[field] and field not in given):
        candidates = [place for place in found[field] if plain[place] == plain_name(field)] or found[field]
        if len(candidates) > 1:
            raise InvalidInput(
                f"{listed([names[at] for at in candidates])} could each be the {field}; {HOW_TO_NAME}"
            )
        given[field] = (candidates[0],)
    return given


def _numbered(in_order: tuple[str, ...]) -> list[tuple[str, int]]:
    return [(field, place) for place, field in enumerate(in_order) if field in _NAMES]


def names_its_fields(fields: dict[str, Any]) -> bool:
    """Whether a row is a header, in a table that was said to have none."""
    return all(
        isinstance(cell, str) and len(cell) < 100 and _FIELD_BY_NAME.get(plain_name(cell)) == field
        for field, cell in fields.items()
    )
