"""Turns other tools' spans of entities into ours: `{entity, start, end}`, in Python characters."""

from itertools import accumulate, chain
from typing import Any

from everlearn.classification.mentions import ROLE_MARK
from everlearn.core.errors import InvalidInput
from everlearn.core.fields import WHOLE_OFFSET
from everlearn.core.text import is_edge

_OFFSETS = ("start", "end", "start_offset", "end_offset", "startPos", "endPos", "offset", "length")

Span = dict[str, Any]


def with_role(entity: Any, role: Any) -> Any:
    return f"{entity}{ROLE_MARK}{role}" if role and isinstance(entity, str) else entity


def is_span_list(value: Any) -> bool:
    """Tells whether a field holds spans as doccano or Label Studio write them, whatever it is called."""
    match value:
        case [[int(), int(), str(), *_] | {"start": _, "labels": _} | {"start_offset": _}, *_]:
            return True
    return False


def in_our_form(given: list[Any], text: str) -> list[Any]:
    """Converts a row's spans. One of no known form stays as it is, for the row's own check to refuse."""
    spans, in_units = [], []
    for one in map(_with_whole_numbers, given):
        if found := _counted_in_units(one):
            in_units += found
        else:
            spans += _counted_in_characters(one, text)
    return spans + _recounted(in_units, text)


def _with_whole_numbers(span: Any) -> Any:
    """Reads the offsets that a data frame or a spreadsheet has made into `7.0` or `"7"`."""
    if isinstance(span, list):
        return [*(_whole(offset, "an offset") for offset in span[:2]), *span[2:]] if len(span) > 2 else span
    if not isinstance(span, dict):
        return span
    offsets: dict[str, Any] = {name: _whole(span[name], repr(name)) for name in _OFFSETS if name in span}
    if isinstance(span.get("location"), list):
        offsets["location"] = [_whole(offset, "each of 'location'") for offset in span["location"]]
    return span | offsets


def _whole(offset: Any, what: str) -> int:
    if not (digits := WHOLE_OFFSET.fullmatch(str(offset))):
        raise InvalidInput(f"in an entity, {what} must be a whole number, from 0")
    return int(digits[1])


def _span(entity: Any, start: int, end: int) -> Span:
    return {"entity": entity, "start": start, "end": end}


def _counted_in_units(given: Any) -> list[Span]:
    """Reads the forms of the tools that count UTF-16 units, in which most emoji are two."""
    match given:
        case [int(start), int(end), str(entity), *_]:  # doccano
            return [_span(entity, start, end)]
        case {"start_offset": int(start), "end_offset": int(end), "label": entity}:  # doccano, with relations
            return [_span(entity, start, end)]
        case {"offset": int(start), "length": int(length), "category": entity}:  # CLU
            return [_span(entity, start, start + length)]
        case {"location": [int(start), int(end)], "entity": entity}:  # Watson
            return [_span(entity, start, end)]
        case {"startPos": int(start), "endPos": int(last), "entity": entity}:  # LUIS
            children = given["children"] if isinstance(given.get("children"), list) else []
            name = entity.replace("::", ROLE_MARK) if isinstance(entity, str) else entity  # `Place::From`
            own = _span(with_role(name, given.get("role")), start, last + 1)
            inner = map(_counted_in_units, map(_with_whole_numbers, children))
            return [own, *chain.from_iterable(inner)]
    return []


def _counted_in_characters(given: Any, text: str) -> list[Any]:
    match given:
        case {"entity": entity, "role": role}:  # Rasa
            return [given | {"entity": with_role(entity, role), "role": None}]
        case {"start": int(start), "end": int(end), "labels": list(entities)}:  # Label Studio
            start, end = _at_quoted(text, start, end, given.get("text"))
            return [_span(entity, start, end) for entity in entities]
    return [given]


def _at_quoted(text: str, start: int, end: int, quoted: Any) -> tuple[int, int]:
    """Moves a span to the words that it quotes. Some versions miscount emoji and line ends."""
    if not isinstance(quoted, str) or not quoted.strip() or text[start:end].strip() == quoted.strip():
        return start, end
    near = min(start, len(text))
    found = [at for at in (text.rfind(quoted, 0, near + len(quoted)), text.find(quoted, near)) if at >= 0]
    if not found:
        return start, end
    nearest = min(found, key=lambda at: abs(at - start))
    return nearest, nearest + len(quoted)


def _recounted(spans: list[Span], text: str) -> list[Span]:
    """Turns UTF-16 units into characters, unless only characters make whole words of the spans.

    A script that writes one of these forms, as for spaCy, counts characters.
    """
    if not spans or max(text, default="") <= "\uffff":
        return spans
    widths = (1 + (char > "\uffff") for char in text)
    place = {units: at for at, units in enumerate(accumulate(widths, initial=0))}
    if not all(span["start"] in place and span["end"] in place for span in spans):
        return spans
    recounted = [_span(span["entity"], place[span["start"]], place[span["end"]]) for span in spans]
    return spans if _are_words(spans, text) and not _are_words(recounted, text) else recounted


def _are_words(spans: list[Span], text: str) -> bool:
    return all(
        start < end <= len(text)
        and not (text[start].isspace() or text[end - 1].isspace())
        and is_edge(text, start)
        and is_edge(text, end)
        for start, end in ((span["start"], span["end"]) for span in spans)
    )
