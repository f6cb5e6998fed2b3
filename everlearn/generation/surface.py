"""Case, spacing and punctuation: between sentences as people write them and a network's tokens."""

import re

from everlearn.generation.shapes import CLOSE, OPEN, PLACEHOLDER
from everlearn.text import UNSPACED

GLUE = "<glue>"  # before a placeholder that follows no space, as in "£[price]"

_SPLIT_OFF = re.compile(r" (?=(?:[.,!?;:%)]+|['’](?:s|m|d|re|ve|ll)|n['’]t)(?:\s|$))", re.IGNORECASE)
_TOKEN = re.compile(rf"( ?)({PLACEHOLDER.pattern}|[{UNSPACED}]|(?:(?![{UNSPACED}])[\w'’])+|\S)")
_SENTENCE_START = re.compile(rf"(?:^|(?<=[.!?] ))[^\W\d_{OPEN}{CLOSE}][\w'’]*")


def untokenized(text: str) -> str:
    """Undoes a corpus's tokenizing: "I 'm here ." becomes "I'm here."."""
    return _SPLIT_OFF.sub("", " ".join(text.split())).replace("( ", "(")


def tokenize(template: str) -> list[str]:
    """Each word carries the space before it, so that joining the tokens gives the sentence back."""
    tokens: list[str] = []
    for space, token in _TOKEN.findall(" " + _SENTENCE_START.sub(_uncapitalized, template)):
        if not token.startswith(OPEN):
            tokens.append(space + token)
        else:
            tokens += [token] if space else [GLUE, token]
    return tokens


def detokenize(tokens: list[str]) -> str:
    pieces = [
        " " + token if token.startswith(OPEN) and previous != GLUE else token
        for previous, token in zip(["", *tokens], tokens, strict=False)
        if token != GLUE
    ]
    return _SENTENCE_START.sub(_capitalized, "".join(pieces).strip())


def _uncapitalized(match: re.Match[str]) -> str:
    word = match[0]
    return word if re.match(r"I\b", word) or word[1:] != word[1:].lower() else word.lower()


def _capitalized(match: re.Match[str]) -> str:
    word = match[0]
    return word[0].upper() + word[1:] if word == word.lower() else word
