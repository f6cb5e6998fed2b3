"""A template as the checker and the ranking read it: words in lower case, placeholders and marks."""

import re
import threading
from functools import lru_cache

import snowballstemmer  # type: ignore[import-untyped]

from everlearn.core.text import UNSPACED
from everlearn.generation.shapes import OPEN, PLACEHOLDER

# A word of a script with combining vowels, such as Hindi, is not all `\w`.
_TOKEN = re.compile(
    rf"{PLACEHOLDER.pattern}|[{UNSPACED}]|'?(?:(?![{UNSPACED}])[\w\u0900-\u0963\u0966-\u0dff])+|[^\s-]"
)
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\bcan(?:'t|not)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b|\b(?:(?<=\bdo)|(?<=\bdoes)|(?<=\bis))nt\b", " not"),
        (r"\bcheck(?:s|ing|ed)?[ -](in|out)\b", r"check\1"),
        (r"\bcheckin and out\b", "checkin and checkout"),
        (r"\bpick(?:s|ing|ed)?(?: it| you| the \w+)?[ -]up\b", "pickup"),
        (r"\bdrop(?:s|ping|ped)?(?: it| you| the \w+)?[ -]off\b", "dropoff"),
        (r"\bwi[ -]fi\b", "wifi"),
    )
]
_stemmer, _stemming = snowballstemmer.stemmer("english"), threading.Lock()


def words(template: str) -> list[str]:
    return list(_words(template))


@lru_cache(maxsize=4_096)  # each check reads the same few sentences
def _words(template: str) -> tuple[str, ...]:
    text = template.lower().replace("’", "'")
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return tuple(_TOKEN.findall(text))


def is_word(token: str) -> bool:
    return token[0].isalpha()


def is_placeholder(token: str) -> bool:
    return token[0] == OPEN


def without_intent(token: str) -> str:
    """A placeholder becomes the same for every intent of its slot. Other tokens stay as they are."""
    return token.rpartition(":")[2] if is_placeholder(token) else token


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    with _stemming:  # the stemmer keeps the word in itself
        return str(_stemmer.stemWord(word))
