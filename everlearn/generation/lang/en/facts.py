"""States an act's items as clauses: in the rows' frames where there are any, or else by the slots' names."""

from collections.abc import Sequence
from itertools import groupby

from everlearn.generation.lang.base import Clause, Frame
from everlearn.generation.lang.en.grammar import listed, with_article
from everlearn.generation.lang.en.lexicon import (
    PREPOSITIONS,
    is_adjective,
    is_known,
    lemmas,
    plural,
    singular,
    word_set,
)
from everlearn.generation.lang.en.names import (
    flag,
    name_words,
    noun_phrase,
    qualified_noun,
    spelled_out,
    takes_plural_verb,
    with_value,
)
from everlearn.generation.shapes import Form, Part, Shape

COUNTED = {"count": "matches", "choice": "options"}
_ENDS = {"from": ("source", "start"), "to": ("destination", "end")}  # in space, and in time
_TIMES = ("date", "time", "day", "hour", "month", "year")
# A thing goes from one of these to another, where any other noun itself changes.
_PLACES = word_set("account address airport city country location place port station stop town wallet")


def clauses_of(parts: Shape, conjunction: str = "and", frames: Sequence[Frame] = ()) -> list[Clause]:
    """Gives the clauses in the order of their items."""
    found: list[tuple[int, Clause]] = []
    rest = list(parts)
    for frame in frames:
        slots = {part.slot for part in frame.items}
        if frame.clause.predicate and sorted(p for p in rest if p.slot in slots) == sorted(frame.items):
            found.append((parts.index(frame.items[0]), frame.clause))
            rest = [part for part in rest if part.slot not in slots]
    keyed = groupby(rest, key=lambda part: (part.slot, bool(part.placeholder or part.value) or part.form))
    runs = [list(run) for _, run in keyed]
    names = {run[0]: words_of(run[0]) for run in runs}
    while runs:
        run = runs.pop(0)
        partners = (other for other in runs if _may_pair(names[run[0]], names[other[0]]))
        spans = ((other, _span(run, other) or _span(other, run)) for other in partners)
        other, clause = next(((other, span) for other, span in spans if span), (None, None))
        if other:
            runs.remove(other)
        found.append((parts.index(run[0]), clause or clause_of(run, conjunction)))
    return [clause for _, clause in sorted(found, key=lambda pair: pair[0])]


def clause_of(run: Sequence[Part], conjunction: str = "and") -> Clause:
    """States one slot. A name that makes no sentence becomes a label."""
    form, words = run[0].form, words_of(run[0])
    noun = _noun(words)
    be = "are" if noun and takes_plural_verb(noun) else "is"
    if form is Form.NONE and noun:
        return Clause(f"{be} no {noun}", "there")
    if run[0].is_flag:
        return flag(words, form is Form.YES) or _label(words, form)
    if form is Form.ANY:
        return Clause(f"{'do' if be == 'are' else 'does'} not matter", matter(run[0]))
    if form is Form.BARE:
        return Clause(f"{be} not known", matter(run[0]))
    value = listed(list(map(value_of, run)), conjunction)
    if run[0].slot in COUNTED:
        return Clause(f"are {value} {COUNTED[run[0].slot]}", "there")
    if noun:
        return _of_noun(noun, run, value, conjunction)
    if head := qualified_noun(words):
        return Clause(f"{'are' if takes_plural_verb(head) else 'is'} {value}", f"the {' '.join(words)}")
    return with_value(words, value) or _label(words, value)


def matter(part: Part) -> str:
    """Names what an item is about, as it would follow "tell me" or "it depends on"."""
    words = words_of(part)
    if noun := _noun(words):
        return "the number of people" if noun == "people" else f"the {noun}"
    if clause := with_value(words, ""):
        verb, _, preposition = clause.predicate.rstrip().rpartition(" ")
        if preposition in ("at", "on", "until") or (preposition == "by" and not verb.startswith("is")):
            return f"when {clause.subject or 'it'} {verb}"
        return f"what {clause.subject or 'it'} {verb} {preposition}"
    clause = flag(words, True)
    if clause is None:
        return f'the "{" ".join(words)}" detail'
    return f"whether {clause.subject or 'it'} {clause.predicate}"


def matters(parts: Sequence[Part]) -> list[str]:
    """Names each item's matter once. The two ends of a span are one."""
    names = [words_of(part) for part in parts]
    found = []
    for part, words in zip(parts, names, strict=True):
        is_a_span = {(*words[:-1], "from"), (*words[:-1], "to")} <= set(names) and words[-1] in _ENDS
        noun = noun_phrase(words[:-1]) if is_a_span and len(words) > 1 else None
        found.append(f"the start and the end of the {noun}" if noun else matter(part))
    return list(dict.fromkeys(found))


def words_of(part: Part) -> tuple[str, ...]:
    words = name_words(part.slot)
    return (words if part.is_flag else spelled_out(words)) or ("detail",)


def value_of(part: Part) -> str:
    """Gives the placeholder, or an expressed value: "in transit" for `IN_TRANSIT`, and "PC" as it is."""
    value = part.value
    is_a_code = "_" in value or (value.isupper() and is_known(value.lower()) and len(value) > 3)
    return part.placeholder or (value.lower().replace("_", " ") if is_a_code else value)


def with_list(before: str, run: Sequence[Part], after: str, is_spaced: bool) -> str:
    values = list(map(value_of, run))
    said = " ".join(values) if is_spaced else listed(values, "and")
    return with_article(before, said, after) + said + after


def _noun(words: Sequence[str]) -> str | None:
    """Reads `from_account` as "source account", and `to_date` as "end date"."""
    if len(words) > 1 and words[0] in _ENDS and (noun := noun_phrase(words[1:])):
        return f"{_ENDS[words[0]][words[-1] in _TIMES]} {noun}"
    return noun_phrase(words)


def _of_noun(noun: str, run: Sequence[Part], value: str, conjunction: str) -> Clause:
    if noun.endswith("action") and run[0].value and lemmas(first := value.split()[0]).get("VERB") == first:
        value = f"to {value}"
    if len(run) == 1 and "_" in run[0].value and not _follows_is(value.split()[0]):
        value = f'"{value}"'  # "the reason is not registered" would say something else
    if not takes_plural_verb(noun):
        is_a_list = len(run) > 1 and conjunction == "and" and " of " not in noun
        return (
            Clause(f"are {value}", f"the {plural(noun)}")
            if is_a_list
            else Clause(f"is {value}", f"the {noun}")
        )
    if len(run) == 1 and run[0].value and " of " not in noun:
        return Clause(f"is {value}", f"the {singular(noun)}")
    return Clause(f"are {value}", f"the {noun}")


def _follows_is(word: str) -> bool:
    return word in PREPOSITIONS or word.endswith("ing") or is_adjective(word)


def _may_pair(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    is_ends = one[0] in _ENDS and one[1:] == other[1:]
    return is_ends or (one[:-1] == other[:-1] and one[-1] in ("from", "to", "until", *_TIMES))


def _span(start: Sequence[Part], end: Sequence[Part]) -> Clause | None:
    """States two slots as one, if they are a pair such as `rent_from` and `rent_to`."""
    first, last = words_of(start[0]), words_of(end[0])
    values = [value_of(part) for part in (*start, *end)]
    if len(values) != 2 or not all(values):
        return None
    if first[-1] == "from" and first[:-1] == last[:-1] and last[-1] in ("to", "until"):
        return with_value(first, f"{values[0]} {last[-1]} {values[1]}")
    is_a_pair = first[0] == "from" and last == ("to", *first[1:]) and len(first) > 1
    if is_a_pair and first[-1] not in _PLACES and (noun := noun_phrase(first[1:])):
        # It suits a change as well as a range.
        go = "go" if takes_plural_verb(noun) else "goes"
        return Clause(f"{go} from {values[0]} to {values[1]}", f"the {noun}")
    if first[-1] in ("date", "day") and last == (*first[:-1], "time"):
        return _appointment(first[:-1], *values)
    return None


def _appointment(words: Sequence[str], date: str, time: str) -> Clause | None:
    """States `class_date` and `class_time` as one."""
    noun = noun_phrase(words) if words and "NOUN" in lemmas(words[-1]) else None
    if noun and not (takes_plural_verb(noun) or noun.endswith("ing") or words[0] in _ENDS):
        return Clause(f"is on {date} at {time}", f"the {noun}")
    return None


def _label(words: Sequence[str], value: str) -> Clause:
    return Clause(f"{' '.join(words)}: {value}", is_whole=True)
