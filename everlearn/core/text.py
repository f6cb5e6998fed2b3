"""Facts about text that every kind of model needs."""

import re
import unicodedata

from everlearn.core.errors import InvalidInput

HOW_TO_DECODE = "set `encoding` (--encoding) to the file's, such as utf-8, utf-16-le or windows-1250"

# Thai, Lao, Myanmar, Khmer, kana and Han: scripts that put no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"

ATTACHING = UNSPACED + "\uac00-\ud7a3"  # Korean has spaces, but its particles join the word before

_JOINS_WORD = re.compile(rf"(?![{ATTACHING}])\w\w(?<![{ATTACHING}])")
_JOINS_NUMBER = re.compile(r"\d[:.,/]\d")


def is_edge(text: str, at: int) -> bool:
    """Tells whether `at` is outside any word or number: the 4 of 14:40 or of 4.50 is not the value 4."""
    inside_word = at > 0 and _JOINS_WORD.match(text, at - 1)
    return not inside_word and not _JOINS_NUMBER.search(text, max(at - 2, 0), at + 2)


def checked_unicode(text: str, what: str = "it") -> str:
    """Refuses text with a lone surrogate, which marks bytes that could not be decoded."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInput(
            f"{what} holds bytes that are not text in this encoding; {HOW_TO_DECODE}"
        ) from None
    return text


def without_end_marks(text: str) -> str:
    return text.rstrip(" ?？؟.!")


def folded(text: str) -> str:
    """Gives the form in which two texts count as the same: case, spacing and Unicode spelling aside."""
    return " ".join(unicodedata.normalize("NFC", text.casefold()).replace("\0", " ").split())
