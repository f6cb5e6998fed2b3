"""A template is a sentence with placeholders. This takes the values out of a sentence."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from everlearn.acts import Act, with_domain
from everlearn.core.text import is_edge
from everlearn.generation.grammar import in_plural, is_one, plural, takes_english_grammar
from everlearn.generation.senses import senses
from everlearn.generation.shapes import CLOSE, OPEN, PLACEHOLDER, Part, Shape, has_records, shape_of
from everlearn.generation.surface import polished, untokenized

Span = tuple[int, int]

# "hotel -s", which is joined only once "hotel" has been found
_SPLIT_SUFFIX = re.compile(r"(?<![a-z])([a-z]*) -(s|ly|er|est)\b")
_LIST_LINK = re.compile(r"[,、]? ?(?:(?:and|or|und|oder|et|ou|y|o|e) )?|[とや和或]")
_WORD = re.compile(r"\b[^\W\d]+")
_MAX_REPEATS = 8  # more would change no verdict, and a long text would take long


@dataclass(frozen=True, slots=True)
class Aligned:
    shape: Shape
    template: str
    fault: str | None  # why the template would teach the wrong thing. It quotes no value: reports keep it
    values: tuple[str, ...] = ()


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
        if not spans and value.isalpha() and len(value) > 3:  # "hotels", for the value "hotel"
            plurals = (span for span in _occurrences(value + "s", text) if not any(covered[slice(*span)]))
            spans = [(start, end - 1) for start, end in islice(plurals, len(parts) + _MAX_REPEATS)]
        for start, end in spans:
            covered[start:end] = b"\1" * (end - start)
        if len(spans) != len(parts):
            fault = fault or (
                f"the act has the value of {parts[0].slot!r} {_times(len(parts))}, "
                f"and the text has it {_times(len(spans))}"
            )
        assigned, guessed = _assign(spans, parts, text)
        taken |= assigned
        if guessed:
            fault = (
                fault
                or f"{guessed[0]!r} and {guessed[1]!r} have one value, and the text does not tell them apart"
            )

    values = [text[start:end] for start, end in sorted(taken)]
    fault = fault or _out_of_order(act, shape, taken, text)
    for (start, end), placeholder in sorted(taken.items(), reverse=True):
        text = text[:start] + placeholder + text[end:]
    text = _SPLIT_SUFFIX.sub(_rejoined, text)
    for index, value in enumerate(values):
        if is_one(value) or (value.isdecimal() and len(value) < 3):
            match = list(PLACEHOLDER.finditer(text))[index]
            before, after = text[: match.start()], text[match.end() :]
            if takes_english_grammar(text, after):
                text = match[0].join(in_plural(before, after, is_one(value)))
    return Aligned(shape, text, fault, tuple(speakers))


def tidied(act: Act, text: str, task_name: str) -> Aligned:
    """A task's row, fit for customers' eyes. If it names no domain, it belongs to the task's."""
    row = align(with_domain(act, task_name), text)
    return replace(row, template=polished(row.template, row.shape[-1].asks))


def _out_of_order(act: Act, shape: Shape, taken: dict[Span, str], text: str) -> str | None:
    """A repeated slot is filled in the act's order, which the text must keep unless it is a mere list."""
    for part in {part: None for part in shape if part.placeholder and shape.count(part) > 1}:
        spans = sorted(span for span, placeholder in taken.items() if placeholder == part.placeholder)
        given = [item.value or "" for item, other in zip(act, shape, strict=True) if other == part]
        is_a_list = all(
            _LIST_LINK.fullmatch(text, a[1], b[0]) for a, b in pairwise(spans)
        ) and not has_records(shape)
        if not is_a_list and [_bare(text[slice(*span)]) for span in spans] != list(map(_bare, given)):
            return f"the text has the values of {part.slot!r} in another order than the act"
    return None


def _bare(value: str) -> str:
    return _comparable(value).lower().replace(" ", "")


def _rejoined(split: re.Match[str]) -> str:
    return plural(split[1]) if split[1] and split[2] == "s" else split[1] + split[2]


def _comparable(text: str) -> str:
    return untokenized(re.sub(f"[\0{OPEN}{CLOSE}]", "", text))


def _occurrences(value: str, text: str) -> list[Span]:
    if not value:
        return []
    if (lower := text.lower()).count(value) == 1 and len(lower) == len(text) and len(value) > 3:
        start = lower.index(value)  # nearly every value, and ten times as fast
        return [(start, start + len(value))] * (is_edge(text, start) and is_edge(text, start + len(value)))
    # Tokenized corpora space a value one way in the act, and another in the text.
    pattern = " ?".join(re.escape(piece) for piece in re.findall(r"\w+|\S", value))
    spans = (match.span() for match in re.finditer(pattern, text, re.IGNORECASE))
    return [(start, end) for start, end in spans if is_edge(text, start) and is_edge(text, end)]


def _assign(spans: list[Span], parts: list[Part], text: str) -> tuple[dict[Span, str], list[str]]:
    """Shares equal values out by the slots' names: "4 people ... 4 stars". Also the slots left to a guess."""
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
    slots = sorted({part.slot for part in waiting})
    return assigned, slots if len(slots) > 1 else []


def _distance_to_name(span: Span, part: Part, text: str, reach: int = 20) -> int | None:
    names = [word for word in part.slot.split("_") if len(word) > 2 and word != "number"]
    meant = frozenset().union(*map(senses, names))
    start, end = span
    # A number's noun usually follows it, so that side wins a tie.
    distances = [
        word.start() - end if word.start() >= end else start - word.end() + 1
        for word in _WORD.finditer(text, max(start - reach, 0), end + reach)
        if senses(word[0].lower()) & meant or word[0].lower().startswith(tuple(name[:4] for name in names))
    ]
    return min(distances, default=None)


def _times(count: int) -> str:
    return {0: "nowhere", 1: "once", 2: "twice"}.get(count, f"{count} times")
