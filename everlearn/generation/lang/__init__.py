"""All that generation knows of languages. English has a folder; any other gets the neutral rules."""

from collections.abc import Iterable

from everlearn.generation.lang.base import Clause, Description, Frame, Language, Spellings, Term
from everlearn.generation.lang.en import English

__all__ = [
    "ENGLISH",
    "NEUTRAL",
    "Clause",
    "Description",
    "Frame",
    "Language",
    "Spellings",
    "Term",
    "language_of",
]

ENGLISH, NEUTRAL = English(), Language()


def language_of(templates: Iterable[str], default: Language = ENGLISH) -> Language:
    """Finds the language of most of the templates, or gives `default` if their words don't tell."""
    votes = sum(map(ENGLISH.vote, templates))
    if votes == 0:
        return default
    return ENGLISH if votes > 0 else NEUTRAL
