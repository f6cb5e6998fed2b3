"""Finds a phrase in texts, however either was typed."""

import re
import unicodedata
import zlib

import regex

from everlearn.core.text import ATTACHING

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]|(?<=i)\u0307")
_PLAIN_FORMS = {"‘’‚‛ʼ′´`": "'", "“”„‟″": '"', "‐‑‒–—―−": "-", "ı": "i", "\0": " "}
_TO_PLAIN = str.maketrans({mark: plain for marks, plain in _PLAIN_FORMS.items() for mark in marks})
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[ -](?=\d)")
# A phone or account number is grouped by any of these marks. In a short number, a dot changes the value.
_GROUPING = r"[ ().-]{0,3}"
_LONG_NUMBER = re.compile(rf"\(?\d(?:{_GROUPING}\d){{6,}}")
_GROUPING_MARKS = re.compile(rf"\((?=\d)|(?<=\d){_GROUPING}(?=\d)")
_DIGITS = re.compile(r"\d+")
_LETTER = rf"[\p{{L}}--[{ATTACHING}]]\p{{M}}*"  # of a script whose words have edges
# No whole word starts or ends between two letters, or between two digits.
_IS_EDGE = regex.compile(rf"(?!(?<={_LETTER})(?:{_LETTER}|\p{{M}})|(?<=\d)\d)", regex.V1)
_ESCAPE = re.compile(r"\\(?:[\\'nrt]|x[0-9a-f]{2}|u[0-9a-f]{4})")
_CUT_MARK, _MIN_CUT_CHARS = "…", 4


class Phrase:
    """Matches in any case and spacing, with straight or curly quotes, and however its digits are grouped.

    It matches whole words and numbers, since `Ann` must not erase "cannot". A search sets `in_words`.
    """

    def __init__(self, typed: str, in_words: bool = False) -> None:
        self.text = _ungrouped(_comparable(typed))
        pattern = " ?".join(map(re.escape, self.text.split(" ")))
        self._pattern = re.compile(_DIGITS.sub(_in_any_groups, pattern))
        self._in_words = in_words

    @property
    def letters(self) -> str:
        """Its longest run of ASCII letters, which any ASCII text that holds it must have in some case."""
        return str(max(re.findall("[a-z]+", self.text), key=len, default=""))

    @property
    def short_hash(self) -> int:
        """Tells it from an installation's other phrases, but is too short to give it away."""
        return zlib.crc32(self.text.encode(errors="replace")) & 0xFFFF

    def is_in(self, text: str) -> bool:
        text, start = _comparable(text), 0
        while start <= len(text) and (found := self._pattern.search(text, start)):
            if self._in_words or all(_IS_EDGE.match(text, at) for at in found.span()):
                return True
            start = found.start() + 1
        return False

    def is_quoted_in(self, message: str) -> bool:
        """Looks in a message, where `excerpt` has escaped users' text and may have cut the phrase short."""
        unescaped = _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), message)
        cut_parts = map(_comparable, unescaped.split(_CUT_MARK)[:-1])
        return any(map(self.is_in, (message, unescaped))) or any(map(self._starts_at_end_of, cut_parts))

    def _starts_at_end_of(self, part: str) -> bool:
        starts = (at for at in range(len(part) - _MIN_CUT_CHARS + 1) if _IS_EDGE.match(part, at))
        whole = _GROUPING_MARKS.sub("", self.text)
        return any(whole.startswith(_GROUPING_MARKS.sub("", part[at:])) for at in starts)


def _ungrouped(text: str) -> str:
    return _BETWEEN_DIGITS.sub("", _LONG_NUMBER.sub(lambda found: _GROUPING_MARKS.sub("", found[0]), text))


def _in_any_groups(digits: re.Match[str]) -> str:
    return rf"\(?{_GROUPING.join(digits[0])}" if _LONG_NUMBER.match(digits[0]) else "[ -]?".join(digits[0])


def _comparable(text: str) -> str:
    text = text.translate(_TO_PLAIN)
    if not text.isascii():
        text = _INVISIBLE.sub(
            "", unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        )
    return " ".join(text.lower().split())
