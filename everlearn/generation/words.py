"""Cuts a template of any language into words, placeholders and marks."""

import re

from everlearn.core.text import UNSPACED
from everlearn.generation.caching import MIB, memoized
from everlearn.generation.shapes import OPEN, PLACEHOLDER

# A word of a script with combining vowels, such as Hindi, is not all `\w`.
_TOKEN = re.compile(
    rf"{PLACEHOLDER.pattern}|[{UNSPACED}]|'?(?:(?![{UNSPACED}])[\w\u0900-\u0963\u0966-\u0dff])+|[^\s-]"
)


def tokens(template: str) -> list[str]:
    """Cuts the template up, and keeps the case."""
    return _TOKEN.findall(template.replace("’", "'"))


@memoized(4 * MIB)
def words(template: str) -> tuple[str, ...]:
    """Gives the tokens in lower case."""
    return tuple(tokens(template.lower()))


def is_word(token: str) -> bool:
    return token[0].isalpha()


def is_placeholder(token: str) -> bool:
    return token[0] == OPEN


def without_intent(token: str) -> str:
    """Makes a placeholder the same for every intent of its slot. Other tokens stay as they are."""
    return token.rpartition(":")[2] if is_placeholder(token) else token
