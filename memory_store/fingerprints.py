"""Hashes of a generation row's runs of words, by which its sentences are known once the row is gone.

They cover no quoted value, and so tell no more than the weights that learned the row.
"""

import hashlib
from collections.abc import Iterable, Iterator

from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.shapes import OPEN
from everlearn.generation.surface import punctuated, sentences
from everlearn.generation.words import is_placeholder, tokens

_LONGEST_RUN = 3


def of_rows(rows: Iterable[GenerationExample]) -> set[str]:
    named = [("", row) for row in rows]
    return {mark for row in Delexicalizer(named).rows(named) for mark in of_template(row.template)}


def of_template(template: str) -> set[str]:
    runs = (run for sentence in sentences(punctuated(template, "")) for run in _runs(sentence))
    return {hashlib.blake2b(" ".join(run).encode(), digest_size=6).hexdigest() for run in runs}


def _runs(sentence: str) -> Iterator[list[str]]:
    """Yields the whole sentence and its short runs. Its start and its end count as words."""
    kept = (token for token in tokens(sentence.lower()) if is_placeholder(token) or token[-1].isalnum())
    words = ["^", *(OPEN if is_placeholder(token) else token for token in kept), "$"]
    yield words
    for length in range(1, _LONGEST_RUN + 1):
        yield from (words[start : start + length] for start in range(len(words) - length + 1))
