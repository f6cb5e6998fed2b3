"""Turns a correction that names a source by its id into a row that outlives that source."""

from collections.abc import Callable
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.qa.library import Library, place_of, text_of
from everlearn.qa.rows import FaqEntry

_ANSWER_FIELDS = ("answer", "answers")


def resolved(row: dict[str, Any], library: Callable[[], Library | None]) -> dict[str, Any]:
    """Puts the source's words in its id's place. A `context` that is a source's text names it too."""
    given, context = row.get("source"), row.get("context")
    given = given.get("id") if isinstance(given, dict) else given
    if type(given) is not int:
        held = library() if isinstance(context, str) and "source_heading" not in row else None
        source = held.source_with_text(str(context)) if held else None
        return row | {"source_heading": place_of(source)} if source else row
    held = library()
    if not held or not (source := held.source(given)):
        raise InvalidInput(f"'source' {given} is no passage or FAQ entry that this model uses now")
    row = row | {"source_heading": place_of(source)}
    if any(row.get(name) is not None for name in _ANSWER_FIELDS):
        return row | {"context": text_of(source)}
    example = source.example
    return row | {"tied_to": example.question if isinstance(example, FaqEntry) else example.passage}
