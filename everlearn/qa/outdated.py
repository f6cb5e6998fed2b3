"""Keeps a reader from giving the old value of "The limit was £45; it is now £100."

It takes the value nearest to the question's words, whatever the tense. Asked for the value now, it doesn't.
"""

import re
from collections.abc import Callable

from everlearn.qa.example import QaExample
from everlearn.qa.sentences import NUMBER, sentence_around
from everlearn.qa.spans import Span

_UNIT = re.compile(r"[^\W\d]+|[^\w\s.,;:]")
_PAST = re.compile(r"\b(?:was|were|did|had|used)\b", re.I)  # English's auxiliaries of the past
_NEARBY_CHARS = 60
_SURE = 1.5  # in logits, over the old value

# Gives a passage's spans, best first, and the margin for no answer.
Read = Callable[[QaExample], tuple[list[Span], float]]


def current_value(asked: QaExample, best: Span, read: Read) -> Span | None:
    """Finds the span to give in place of `best`, if that is an outdated number. Mostly it reads nothing."""
    context, question = asked.context, asked.question
    old = context[best.start : best.end]
    if not NUMBER.search(old) or _PAST.search(question) or NUMBER.search(question):
        return None
    start, end = sentence_around(context, best.start, min(best.end + _NEARBY_CHARS, len(context)), reach=200)
    others = f"{context[start : best.start]} {context[best.end : end]}"
    if not any(
        _has_same_unit(old, others[max(one.start() - 1, 0) : one.end() + 12])
        for one in NUMBER.finditer(others)
    ):
        return None
    spans, margin = read(QaExample(f"{question.rstrip('?. ')} now?", context[start:end], ()))
    spans = [Span(logit, start + first, start + last) for logit, first, last in spans]
    rival = max((one.logit for one in spans if overlap(one, best)), default=-1e9)
    if not spans or spans[0].logit < rival + _SURE:
        return None
    new = context[spans[0].start : spans[0].end]
    is_value = NUMBER.search(new) and _has_same_unit(old, new)
    # Where the passage tells of no change, the added word makes the reader less sure.
    return spans[0] if is_value and margin < read(QaExample(question, context[start:end], ()))[1] else None


def overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _has_same_unit(value: str, text: str) -> bool:
    units = set(_UNIT.findall(value))
    return not units or not units.isdisjoint(_UNIT.findall(text))
