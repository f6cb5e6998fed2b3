"""A template is a sentence with placeholders. This takes values out of sentences, and puts them back."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import islice

from everlearn.acts import Act
from everlearn.generation.shapes import CLOSE, OPEN, PLACEHOLDER, Part, Shape, shape_of
from everlearn.generation.surface import untokenized
from everlearn.text import is_edge

Span = tuple[int, int]

_SPLIT_SUFFIX = re.compile(r" -(s|ly)\b")  # "hotel -s", which is joined only once "hotel" has been found
_MAX_REPEATS = 8  # more would change no verdict, and a long text would take long


@dataclass(frozen=True, slots=True)
class Aligned:
    shape: Shape
    template: str
    fault: str | None  # why the template would teach the wrong thing. It quotes no value: reports keep it


def align(act: Act, text: str) -> Aligned:
    """Replaces each of the act's values in `text` by its placeholder."""
    shape = shape_of(act)
    text = _comparable(text)
    speakers: dict[str, list[Part]] = defaultdict(list)
    for item, part in zip(act, shape, strict=True):
        if part.placeholder and item.value:
            speakers[_comparable(item.value).lower()].append(part)

    taken: dict[Span, str] = {}
    covered, fault = bytearray(len(text)), None
    # Longest first, or "north" would take a bite out of "North Road".
    for value in sorted(speakers, key=len, reverse=True):
        parts = speakers[value]
        free = (span for span in _occurrences(value, text) if not any(covered[slice(*span)]))
        spans = list(islice(free, len(parts) + _MAX_REPEATS))
        for start, end in spans:
            covered[start:end] = b"\1" * (end - start)
        if len(spans) != len(parts):
            fault = fault or (
                f"the act has the value of {parts[0].slot!r} {_times(len(parts))}, "
                f"and the text has it {_times(len(spans))}"
            )
        taken |= _assign(spans, parts, text)

    for (start, end), placeholder in sorted(taken.items(), reverse=True):
        text = text[:start] + placeholder + text[end:]
    return Aligned(shape, _SPLIT_SUFFIX.sub(r"\1", text), fault)


def fill(template: str, act: Act, shape: Shape) -> str:
    """One pass, so a value is never read as a placeholder. A repeated slot gets its values in order."""
    values: dict[str, deque[str]] = defaultdict(deque)
    for item, part in zip(act, shape, strict=True):
        values[part.placeholder].append(item.value or "")
    return PLACEHOLDER.sub(lambda match: values[match[0]].popleft(), template)


def _comparable(text: str) -> str:
    return untokenized(re.sub(f"[\0{OPEN}{CLOSE}]", "", text))


def _occurrences(value: str, text: str) -> list[Span]:
    if not value:
        return []
    # Tokenized corpora space a value one way in the act, and another in the text.
    pattern = " ?".join(re.escape(piece) for piece in re.findall(r"\w+|\S", value))
    spans = (match.span() for match in re.finditer(pattern, text, re.IGNORECASE))
    return [(start, end) for start, end in spans if is_edge(text, start) and is_edge(text, end)]


def _assign(spans: list[Span], parts: list[Part], text: str) -> dict[Span, str]:
    """Shares equal values out: "4 people ... 4 stars" by the slots' names, and the rest in order."""
    spans, waiting = list(spans), list(parts)
    assigned = {}
    if len(set(parts)) > 1:
        pairs = sorted(
            (distance, span, part)
            for span in spans
            for part in set(parts)
            if (distance := _distance_to_name(span, part, text)) is not None
        )
        for _, span, part in pairs:
            if span in spans and part in waiting:
                assigned[span] = part.placeholder
                spans.remove(span)
                waiting.remove(part)
    for index, span in enumerate(spans):
        assigned[span] = (waiting[index] if index < len(waiting) else parts[-1]).placeholder
    return assigned


def _distance_to_name(span: Span, part: Part, text: str, reach: int = 20) -> int | None:
    stems = [re.escape(word[:4]) for word in part.slot.split("_") if len(word) > 2]
    if not stems:
        return None
    start, end = span
    names = re.compile(rf"\b(?:{'|'.join(stems)})\w*", re.IGNORECASE)
    # A number's noun usually follows it, so that side wins a tie.
    distances = [
        match.start() - end if match.start() >= end else start - match.end() + 1
        for match in names.finditer(text, max(start - reach, 0), end + reach)
    ]
    return min(distances, default=None)


def _times(count: int) -> str:
    return {0: "nowhere", 1: "once", 2: "twice"}.get(count, f"{count} times")
