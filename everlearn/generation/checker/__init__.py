"""Decides whether a template may be served for a shape. It trusts neither a network nor a stored row."""

from collections.abc import Callable, Sequence

from everlearn.generation.checker import inventions, polarity, purposes, questions, values
from everlearn.generation.checker.draft import Draft
from everlearn.generation.english import englishness
from everlearn.generation.glossary import Glossary
from everlearn.generation.shapes import Shape
from everlearn.generation.words import words

Check = Callable[[Draft], str | None]

_NO_ROWS = Glossary()
_FOR_PINS: Sequence[Check] = (
    values.each_spoken_once,
    values.records_kept_apart,
    inventions.no_number,
    inventions.no_other_value,
    polarity.each_kept,
    questions.each_request_asked,
    questions.question_last,
)
_FOR_ALL = (
    *_FOR_PINS,
    values.each_in_its_own_slot,
    inventions.no_name,
    inventions.no_other_subject,
    polarity.no_stray_answer,
    purposes.each_intent_shows,
    purposes.no_false_outcome,
    purposes.offers_stand,
    questions.no_stray_question,
    inventions.no_stammer,
)


def objection(template: str, shape: Shape, glossary: Glossary, is_piece: bool = False) -> str | None:
    """Why the template misstates the shape, or None if no check finds a fault."""
    return _first(_FOR_ALL, Draft(template, shape, glossary, glossary.english, is_piece=is_piece))


def pin_objection(template: str, shape: Shape, glossary: Glossary) -> str | None:
    """An operator may use any words, such as the firm's name, so long as they state the act."""
    names_a_slot = any(glossary.names(word, part.slot) for word in words(template) for part in shape)
    presumed = glossary.english and (names_a_slot or not glossary.is_empty)
    vote = englishness(template)
    english = vote > 0 or (vote == 0 and presumed)
    return _first(_FOR_PINS, Draft(template, shape, glossary, english, is_pin=True))


def order_objection(template: str, shape: Shape) -> str | None:
    """For a pin that has passed, and now meets its items in another order."""
    checks = (values.each_spoken_once, values.records_kept_apart, questions.question_last)
    return _first(checks, Draft(template, shape, _NO_ROWS, english=False, is_pin=True))


def names_each_switch(template: str, shape: Shape, glossary: Glossary) -> bool:
    """If not, there is no telling which of its words are a yes or a no, and so it can't be cut up."""
    return (
        polarity.each_kept(Draft(template, shape, glossary, glossary.english, is_piece=True), by_name=True)
        is None
    )


def has_lone_words(template: str, shape: Shape, glossary: Glossary) -> bool:
    """They pass where an item has few rows, though they may state a fact of their one row."""
    return any(inventions.lone_words(Draft(template, shape, glossary, glossary.english)))


def _first(checks: Sequence[Check], draft: Draft) -> str | None:
    return next(filter(None, (check(draft) for check in checks)), None)
