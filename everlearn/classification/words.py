"""Cuts a text into the words that an entity is made of, whatever the backbone's tokens are."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import regex

from everlearn.core.text import ATTACHING, folded

Span = tuple[int, int]

# A run of letters, a run of digits, or one character as people see it, with its accents or a whole emoji.
_WORD = regex.compile(rf"(?:(?![{ATTACHING}\u1100-\u11ff])\p{{L}}\p{{M}}*)+|\d[\d\p{{M}}]*|(?![\s\0])\X")


def word_spans(text: str) -> list[Span]:
    return [match.span() for match in _WORD.finditer(text)]


def folded_words(text: str) -> tuple[str, ...]:
    """Gives the words in the form in which two values count as the same."""
    return tuple(folded(word) for word in _WORD.findall(text))


def words_under(words: Sequence[Span], start: int, end: int) -> range:
    """Gives the indices of the words that the characters from `start` to `end` touch."""
    first = bisect_right(words, start, key=lambda word: word[1])
    return range(first, bisect_left(words, end, key=lambda word: word[0]))
