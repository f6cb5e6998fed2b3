"""Turns other tools' spans of entities into ours: `{entity, start, end}`, in Python characters."""

from itertools import accumulate
from typing import Any

from everlearn.core.text import is_edge

ROLE_MARK = ":"  # `city:to` is the entity `city` in the role `to`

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
    for one in given:
        if found := _counted_in_units(one):
            in_units += found
        else:
            spans += _counted_in_characters(one, text)
    return spans + _recounted(in_units, text)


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
            return [own, *(span for child in children for span in _counted_in_units(child))]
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
    near = min(max(start, 0), len(text))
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
