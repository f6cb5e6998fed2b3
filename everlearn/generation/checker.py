"""Decides whether a template may be served for a shape. It trusts no network."""

import re
from collections import Counter

from everlearn.generation.shapes import PLACEHOLDER, Form, Shape, placeholders, readable

_NEGATION = re.compile(r"\b(?:no|not|none|never|without|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
_QUESTION_MARKS = ("?", "？", "؟")


def objection(template: str, shape: Shape) -> str | None:
    """Why the template misstates the shape, or None if no check finds a fault."""
    for check in (_values_spoken_once, _no_number_of_its_own, _polarity_kept, _question_last):
        if reason := check(template, shape):
            return reason
    return None


def _values_spoken_once(template: str, shape: Shape) -> str | None:
    wanted, spoken = placeholders(shape), Counter(PLACEHOLDER.findall(template))
    if missing := wanted - spoken:
        return f"it lacks {readable(next(iter(missing)))}"
    if extra := spoken - wanted:
        return f"it has {readable(next(iter(extra)))} too often"
    return None if template.strip() else "it is empty"


def _no_number_of_its_own(template: str, shape: Shape) -> str | None:
    number = re.search(r"\d+", PLACEHOLDER.sub(" ", template))
    return f"it states the number {number[0]}, which the act does not hold" if number else None


def _polarity_kept(template: str, shape: Shape) -> str | None:
    forms = Counter(part.form for part in shape)
    if forms[Form.YES] and forms[Form.NO]:
        return "it can't be told which item a 'no' belongs to"
    negations = len(_NEGATION.findall(PLACEHOLDER.sub(" ", template)))
    if forms[Form.YES] and negations:
        return "it denies something, where the act says yes"
    return "it denies less than the act does" if negations < forms[Form.NO] else None


def _question_last(template: str, shape: Shape) -> str | None:
    if shape[-1].asks and not template.endswith(_QUESTION_MARKS):
        return "it does not end with the question that the act ends with"
    return None
