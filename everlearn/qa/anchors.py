"""Finds a taught answer again, in a text that may have been edited since."""

import re
from difflib import SequenceMatcher

from everlearn.core.text import folded, is_edge
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.sentences import NUMBER, sentence_around, words

_TOKEN = re.compile(r"\w+|[^\w\s]")
_IN_NAME = re.compile(r"\b[A-Z]\w* (\d+)\b")
_NEXT_TOKENS = 2
_SAME_SENTENCE = 0.8
_SAME_PASSAGE = 0.5
_MAX_PLACES = 50
_LONG_WORDS, _OPENING_WORDS = 30, 4


def carried_over(taught: QaExample, text: str) -> Answer | None:
    """Finds the answer's own words in a sentence like the one they were taught in, with the same neighbours.

    So "The fee is £5." does not carry over to "The fee is £7, up from £5.", nor to "Postage is £5."
    """
    answer = taught.answers[0]
    if text == taught.context:
        return answer
    old = _surroundings(taught.context, answer)
    named = set(NUMBER.findall(taught.question)) & _numbers_around(taught.context, answer)
    names = _numbers_in_names(taught.context, answer)
    best, found = _SAME_SENTENCE, None
    for _, match in zip(range(_MAX_PLACES), re.finditer(re.escape(answer.text), text), strict=False):
        candidate = Answer(answer.text, match.start())
        new = _surroundings(text, candidate)
        has_same_neighbours = (old[0][-_NEXT_TOKENS:], old[1][:1]) == (new[0][-_NEXT_TOKENS:], new[1][:1])
        # Other numbers may change, but not one that is in the question or in a name.
        is_on_subject = named <= _numbers_around(text, candidate) and names == _numbers_in_names(
            text, candidate
        )
        if has_same_neighbours and is_on_subject and all(is_edge(text, at) for at in match.span()):
            likeness = _likeness([*old[0], "", *old[1]], [*new[0], "", *new[1]])
            if likeness > best:
                best, found = likeness, candidate
    return found


def _numbers_around(text: str, answer: Answer) -> set[str]:
    return set(NUMBER.findall(text[slice(*sentence_around(text, answer.start, answer.end))]))


def _numbers_in_names(text: str, answer: Answer) -> list[str]:
    """Finds those that say what the answer is of: in a table row's first cell, or as in "Zone 2"."""
    before = text[sentence_around(text, answer.start, answer.end)[0] : answer.start]
    first_cell, is_row, _ = before.partition(";")
    return NUMBER.findall(first_cell) if is_row else _IN_NAME.findall(before)


def _surroundings(text: str, answer: Answer) -> tuple[list[str], list[str]]:
    start, end = sentence_around(text, answer.start, answer.end)
    before, after = text[start : answer.start], text[answer.end : end].rstrip(".")
    return _TOKEN.findall(_without_numbers(before)), _TOKEN.findall(_without_numbers(after))


def _likeness(old: list[str], new: list[str]) -> float:
    """Words may be added or dropped. One put in another's place before the answer may be another subject."""
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    changes = matcher.get_opcodes()
    is_replaced = any(kind == "replace" and start < old.index("") for kind, start, *_ in changes)
    return 0.0 if is_replaced else matcher.ratio()


def _without_numbers(text: str) -> str:
    return NUMBER.sub("0", folded(text))


def differs_only_in_numbers(old: str, new: str) -> bool:
    return abs(len(old) - len(new)) < len(old) and _without_numbers(old) == _without_numbers(new)


def vocabulary(text: str) -> set[str]:
    return set(words(_without_numbers(text)))


def kept_share(old: str, new: str | set[str]) -> float:
    """Gives the share of a text's words that another has, or 0 if that is too few to be an edit of it."""
    before = vocabulary(old)
    share = len(before & (vocabulary(new) if isinstance(new, str) else new)) / max(len(before), 1)
    return share if share >= _SAME_PASSAGE else 0.0


def is_edit_of(old: str, new: str) -> bool:
    """Tells a passage's later edition from its neighbour. A table's rows are alike, but open differently."""
    is_long = len(vocabulary(old)) >= _LONG_WORDS
    opening = words(old.rpartition("\n")[2].partition(";")[0])[:_OPENING_WORDS]
    return bool(kept_share(old, new)) and (is_long or f" {' '.join(opening)} " in f" {' '.join(words(new))} ")
