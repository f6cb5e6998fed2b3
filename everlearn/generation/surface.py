"""Case, spacing and punctuation, for text that a corpus has tokenized or a writer has left rough."""

import re
import unicodedata

from everlearn.core.text import UNSPACED
from everlearn.generation.shapes import CLOSE, OPEN

SENTENCE_START = re.compile(rf"(?:^|(?<=[.!?] )(?<![ .]\w\. )(?<!etc\. ))[^\W\d_{OPEN}{CLOSE}][\w'’]*")

_SPLIT_OFF = re.compile(r" (?=(?:[.,!?;:%)]+|['’](?:s|m|d|re|ve|ll)|n['’]t)(?:\s|$))", re.IGNORECASE)
# A full stop after one letter, or after a short word with a capital such as "Dr", is an abbreviation's.
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?؟])(?<!(?<!')\b\w\.)(?<! [A-Z][a-z]\.)(?<!\bMrs\.)(?<!\betc\.) |(?<=[。！？]) ?(?=.)"
)
# An email address or a link, which a space would break.
_ADDRESS = re.compile(r"(?<!\S)((?=\S*?(?:\w@\w|\w\.[a-z]{2,24}/))\S+)")
_MENDS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r" ([.,!?;:])(?=[^\W\d])", r"\1 "),  # "station .Reference"
        (rf"(?<=[a-z{CLOSE}])([,;!?])(?=[A-Za-z{OPEN}])", r"\1 "),
        (rf"(?:(?<=[a-z]{{2}})|(?<={CLOSE}))([.:])(?=[A-Z][a-z' ]|{OPEN})", r"\1 "),
        (r"(?<=[.,!?]),|[,;:]+(?=[.!?]|$)|(?<=[!?])[.!?]+|(?<=[^.]\.)\.(?!\.)", ""),
    )
]


def untokenized(text: str) -> str:
    """Undoes a corpus's tokenizing: "I 'm here ." becomes "I'm here."."""
    return _SPLIT_OFF.sub("", " ".join(text.split())).replace("( ", "(")


def sentences(template: str) -> list[str]:
    return _SENTENCE_BREAK.split(template)


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "؟", "か。", "吗。"))


def is_currency_sign(char: str) -> bool:
    return unicodedata.category(char) == "Sc"


def joined(parts: list[str]) -> str:
    return "".join(part if part.endswith(("。", "！", "？")) else part + " " for part in parts).strip()


def capitalized(template: str) -> str:
    return SENTENCE_START.sub(
        lambda word: word[0][0].upper() + word[0][1:] if word[0] == word[0].lower() else word[0], template
    )


def punctuated(template: str, closing: str) -> str:
    """Mends the spaces and marks, and adds `closing` if a sentence in a European script has no end."""
    parts = _ADDRESS.split(untokenized(template))
    for pattern, replacement in _MENDS:
        parts[::2] = [pattern.sub(replacement, part) for part in parts[::2]]
    template = "".join(parts)
    is_open = re.search(rf"(?![{UNSPACED}])[\w%{CLOSE})]$", template)
    is_european = not re.search(r"[^\0-\u052f\u2000-\u20cf\ue000\ue001]", template)
    return template + closing if is_open and is_european else template
