"""Masks email addresses, IBANs, card numbers and phone numbers in a user's text.

Any long number is masked. A mistyped one gives as much away, and a phone number's country is not known.
"""

import re
import unicodedata

from stdnum import iban

from everlearn.core.text import UNSPACED

_EMAIL = re.compile(
    rf"""[^\s@＠<>()\[\],;:"{UNSPACED}]{{1,64}}[@＠](?![\d.:]+(?![\w.]))(?:\.?(?![{UNSPACED}])[\w-])+"""
)
_IBAN_START = re.compile(r"(?<![a-z\d])(?=([a-z]{2} ?\d\d(?:[\s.-]?[a-z\d]){11,30}))", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"(?:\(?[+＋] ?|\((?=\d+\)))?\d(?:[\s().\-/‐-―－]{0,3}\d)+")
_DATE = re.compile(
    r"(?<![\d./-])(?:(?:19|20)\d\d([./-])[01]?\d\1[0-3]?\d|[0-3]?\d([./-])[0-3]?\d\2(?:19|20)?\d\d)(?![./-]?\d)"
)
_MIN_PHONE_DIGITS, _MAX_AMOUNT_DIGITS, _MIN_CARD_DIGITS = 7, 9, 13
_MIN_IBAN_CHARS = 15


def masked(text: str) -> str:
    """Puts `[email]`, `[IBAN]`, `[card number]`, `[phone number]` or `[number]` in each one's place."""
    text = _EMAIL.sub("[email]", text) if "@" in text or "＠" in text else text
    return _NUMBER.sub(_number_mask, _without_ibans(text))


def _without_ibans(text: str) -> str:
    """Only its check digits tell where an IBAN ends and the next word begins."""
    for match in reversed(list(_IBAN_START.finditer(text))):
        start, candidate = match.start(), match[1]
        for end in (word.end() for word in _WORD.finditer(candidate)):
            compact = "".join(_WORD.findall(candidate[:end]))
            if len(compact) >= _MIN_IBAN_CHARS and iban.is_valid(compact, check_country=False):
                text = f"{text[:start]}[IBAN]{text[start + end :]}"
                break
    return text


def _number_mask(match: re.Match[str]) -> str:
    number = match[0]
    digits = sum(map(str.isdecimal, _DATE.sub("", number)))
    if digits < _MIN_PHONE_DIGITS or (digits <= _MAX_AMOUNT_DIGITS and _has_currency(match)):
        return number
    if digits >= _MIN_CARD_DIGITS and number[0].isdecimal() and number[0] != "0":
        return "[card number]"
    return "[number]" if number.isdecimal() and number[0] != "0" else "[phone number]"


def _has_currency(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - 2, 0) : match.start()].rstrip()[-1:]
    after = match.string[match.end() : match.end() + 3].lstrip()
    beside = before + ("" if after[1:2].isdecimal() else after[:1])  # a sign before digits is theirs
    return any(unicodedata.category(sign) == "Sc" for sign in beside)
