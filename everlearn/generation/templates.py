"""A template is a sentence with placeholders. This takes the values out of a sentence."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations, islice, pairwise

from everlearn.acts import Act
from everlearn.core.text import is_edge
from everlearn.generation.lang import Language
from everlearn.generation.shapes import CLOSE, OPEN, PLACEHOLDER, Part, Shape, has_records
from everlearn.generation.surface import untokenized

Span = tuple[int, int]

# RNNLG's "hotel -s", which is joined only once "hotel" has been found
_SPLIT_SUFFIX = re.compile(r"(?<![a-z])([a-z]*) -(s|ly|er|est)\b")
_LIST_LINK = re.compile(r"[,、]? ?(?:(?:and|or|und|oder|et|ou|y|o|e) )?|[とや和或]")
_WORD = re.compile(r"\b[^\W\d]+")
_CLAUSE_END = re.compile(r"[.,;!?] |[、。，；]")
_MAX_REPEATS = 8  # more would change no verdict, and a long text would take long
_REACH = 20  # characters between a value and the name of its slot
_UNNAMED = 2 * _REACH + 1  # the distance of a name that is out of reach


@dataclass(frozen=True, slots=True)
class Aligned:
    """A row with its quoted values taken out."""

    shape: Shape
    template: str
    fault: str | None  # why the template would teach the wrong thing. It quotes no value: reports keep it
    values: tuple[str, ...] = ()


def align(act: Act, shape: Shape, text: str, language: Language) -> Aligned:
    """Replaces each quoted value in `text` by its placeholder."""
    text = _comparable(text)
    owners: dict[str, list[Part]] = defaultdict(list)
    for item, part in zip(act, shape, strict=True):
        if part.placeholder and item.value:
            owners[_sought(item.value)].append(part)
    taken: dict[Span, str] = {}
    value_at: dict[Span, str] = {}
    faults = []
    # Longest first, or "north" would take a bite out of "North Road".
    for value in sorted(owners, key=len, reverse=True):
        parts = owners[value]
        spans = _free_spans(value, text, taken, language)[: len(parts) + _MAX_REPEATS]
        if len(spans) != len(parts):
            faults.append(
                f"the act has the value of {parts[0].slot!r} {_times(len(parts))}, "
                f"and the text has it {_times(len(spans))}"
            )
        assigned, guessed = _assign(spans, parts, text, language)
        taken |= assigned
        value_at |= dict.fromkeys(spans, value)
        if guessed:
            faults.append(
                f"{guessed[0]!r} and {guessed[1]!r} have one value, and the text does not tell them apart"
            )
    fault = faults[0] if faults else _out_of_order(act, shape, taken, value_at, text)
    template = _template(text, taken, value_at, language)
    return Aligned(shape, template, fault, tuple(owners))


def quotes(text: str, value: str) -> bool:
    """Tells whether the text has the value as it stands, or with a plural's "s"."""
    text, value = _comparable(text), _sought(value)
    return bool(_occurrences(value, text) or _occurrences(value + "s", text))


def _template(text: str, taken: dict[Span, str], value_at: dict[Span, str], language: Language) -> str:
    for (start, end), placeholder in sorted(taken.items(), reverse=True):
        text = text[:start] + placeholder + text[end:]
    text = _SPLIT_SUFFIX.sub(
        lambda split: language.plural(split[1]) if split[1] and split[2] == "s" else split[1] + split[2], text
    )
    for index, span in enumerate(sorted(taken)):
        match = list(PLACEHOLDER.finditer(text))[index]
        text = match[0].join(language.generalized(text[: match.start()], value_at[span], text[match.end() :]))
    return text


def _free_spans(value: str, text: str, taken: dict[Span, str], language: Language) -> list[Span]:
    """Finds the value as it stands. Failing that, in the plural, joined to its unit, or spelled out."""

    def free(spans: list[Span]) -> list[Span]:
        clear = (span for span in spans if not any(span[0] < end and start < span[1] for start, end in taken))
        return list(islice(clear, 64 + _MAX_REPEATS))

    if spans := free(_occurrences(value, text)):
        return spans
    if value.isalpha() and len(value) > 3:
        return [(start, end - 1) for start, end in free(_occurrences(value + "s", text))]
    if not value[-1:].isdigit():
        return []
    joined = re.finditer(rf"{re.escape(value)}(?=([^\W\d]+)\b)", text)
    units = [m.span() for m in joined if is_edge(text, m.start()) and m[1] not in language.ordinal_endings]
    return free(units) or free(_occurrences(language.in_words(value) or "", text))


def _out_of_order(
    act: Act, shape: Shape, taken: dict[Span, str], value_at: dict[Span, str], text: str
) -> str | None:
    """A repeated slot is filled in the act's order, which the text must keep unless it is a mere list."""
    for part in dict.fromkeys(part for part in shape if part.placeholder and shape.count(part) > 1):
        spans = sorted(span for span, placeholder in taken.items() if placeholder == part.placeholder)
        given = [item.value or "" for item, other in zip(act, shape, strict=True) if other == part]
        is_a_list = not has_records(shape) and all(_is_link(text[a[1] : b[0]]) for a, b in pairwise(spans))
        if not is_a_list and [value_at[span] for span in spans] != list(map(_sought, given)):
            return f"the text has the values of {part.slot!r} in another order than the act"
    return None


def _is_link(between: str) -> bool:
    return bool(_LIST_LINK.fullmatch(between))


def _comparable(text: str) -> str:
    return untokenized(re.sub(f"[\0{OPEN}{CLOSE}]", "", text))


def _sought(value: str) -> str:
    """Lower case matches any case. A short code keeps its capitals, or "it's" would quote the size `S`."""
    value = _comparable(value)
    return value if len(value) <= 2 and value.isalpha() and value.isupper() else value.lower()


def _occurrences(value: str, text: str) -> list[Span]:
    if not value:
        return []
    lower = text.lower()
    if lower.count(value) == 1 and len(lower) == len(text) and len(value) > 3:
        start = lower.index(value)  # nearly every value, and ten times as fast
        spans = [(start, start + len(value))]
    else:
        # Tokenized corpora space a value one way in the act, and another in the text.
        pattern = " ?".join(re.escape(piece) for piece in re.findall(r"\w+|\S", value))
        flags = re.IGNORECASE if value == value.lower() else re.NOFLAG
        spans = [match.span() for match in re.finditer(pattern, text, flags)]
    return [(start, end) for start, end in spans if is_edge(text, start) and is_edge(text, end)]


def _assign(
    spans: list[Span], parts: list[Part], text: str, language: Language
) -> tuple[dict[Span, str], list[str]]:
    """Shares equal values out by the slots' names: "4 people ... 4 stars". Also gives the slots in doubt."""
    domains = Counter(slot for _, slot in {(part.domain, part.slot) for part in parts})
    slots = {part: f"{part.domain}_{part.slot}" if domains[part.slot] > 1 else part.slot for part in parts}
    names = _telling_names(set(slots.values()), language) if len(slots) > 1 else {}
    distances = {
        (span, slot): _distance_to_name(span, *name, text, language)
        for span in spans
        for slot, name in names.items()
    }
    spans, waiting = list(spans), list(parts)
    assigned: dict[Span, Part] = {}
    pairs = [(distances[span, slots[part]], span, part) for span in spans for part in slots if names]
    for distance, span, part in sorted(pairs):
        if distance < _UNNAMED and span in spans and part in waiting:
            assigned[span] = part
            spans.remove(span)
            waiting.remove(part)
    for index, span in enumerate(spans):
        assigned[span] = waiting[index] if index < len(waiting) else parts[-1]
    places = [(span, slots[part]) for span, part in sorted(assigned.items())]
    # Two slots are in doubt if each other's places would suit them as well as their own.
    doubts = (
        sorted([one, other])
        for (here, one), (there, other) in combinations(places, 2)
        if one != other
        and distances[here, other] + distances[there, one] <= distances[here, one] + distances[there, other]
    )
    return {span: part.placeholder for span, part in assigned.items()}, next(doubts, [])


def _telling_names(slots: set[str], language: Language) -> dict[str, tuple[set[str], set[str]]]:
    """Gives each slot's stems and their synonyms. A stem that all the slots have tells nothing."""
    stems = {
        slot: {stem for stem in language.name_stems(slot) if len(stem) > 2 and stem != "number"}
        for slot in slots
    }
    shared = set.intersection(*stems.values()) if len(slots) > 1 else set()
    named = set().union(*stems.values())
    telling = {slot: own - shared for slot, own in stems.items()}
    return {
        slot: (own, set().union(*map(language.synonyms, own)) - (named - own))
        for slot, own in telling.items()
    }


def _distance_to_name(span: Span, stems: set[str], meant: set[str], text: str, language: Language) -> int:
    """A name in another clause is further than any in the value's own: "Adults: 2, children: 2"."""
    beginnings = tuple(stem[:4] for stem in stems)
    start, end = span
    distances = [_UNNAMED]
    for word in _WORD.finditer(text, max(start - _REACH, 0), end + _REACH):
        if meant.intersection(language.name_stems(word[0])) or word[0].lower().startswith(beginnings):
            follows = word.start() >= end
            between = text[end : word.start()] if follows else text[word.end() : start]
            is_apart = bool(_CLAUSE_END.search(between)) or any(map(language.is_link, between.split()))
            # A number's noun usually follows it, so that side wins a tie.
            distances.append(len(between) + (not follows) + _REACH * is_apart)
    return min(distances)


def _times(count: int) -> str:
    return {0: "nowhere", 1: "once", 2: "twice"}.get(count, f"{count} times")
