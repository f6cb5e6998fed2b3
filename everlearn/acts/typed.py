"""The typed notation: `inform(name=Zizzi; area=centre) request(time)`.

It also covers RNNLG's and SC-GPT's spellings of it, and E2E's and ViGGO's `name[The Mill], eatType[pub]`.
"""

import re
from collections.abc import Iterator
from typing import NoReturn

from everlearn.acts.items import Item
from everlearn.core.errors import InvalidInput, excerpt

_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_PARENTHESES = {"(": 1, ")": -1}
_BRACKETS = {"[": 1, "]": -1}
_INTENT = re.compile(r"\??(\w[\w.-]*+)\s*+")
_SLOT = re.compile(r"[^=;,()\[]*+")
_STARTS_WITH_SLOT = re.compile(r"\s*+[^=;,()\[]++\[")
_SPACED = re.compile(r"\s*+\w++ \( ")
_BETWEEN_INTENTS = re.compile(r"[\s;,@&]*+")
_BETWEEN_SLOTS = re.compile(r"[\s;,]*+")
_NO_ARGUMENTS = re.compile(r"(?:(?:=\s*+\?|none = none)?\s*+\))?")  # FewShotWOZ has two ways to write `()`
_SPACES = re.compile(r"\s*+")
_CLOSINGS = {
    closing: re.compile(rf"{closing}(?:(?<!\\.)\s*+[;,)]|(?P<opens>(?<=={opening})))")
    for opening, closing in _QUOTES.items()
}
_ESCAPED_CLOSINGS = {closing: re.compile(rf"{closing}\s*+[;,)]") for closing in _CLOSINGS}
# "12,50" and "1 Mill Road, Ely" hold commas, so a comma ends a value only before another `slot=`.
_NEXT_ASSIGNMENT = re.compile(r"[,;]\s{0,9}[^\W\d][\w -]{0,80}=")


def typed_items(text: str) -> Iterator[Item]:
    return _Scanner(text).items()


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self._is_spaced = bool(_SPACED.match(text))

    def items(self) -> Iterator[Item]:
        if _STARTS_WITH_SLOT.match(self.text):
            self.text += ")"  # E2E's acts have no intent around them
            yield from self._arguments("inform")
        self._take(_BETWEEN_INTENTS)
        while self.at < len(self.text):
            match = _INTENT.match(self.text, self.at)
            if not match:
                self._fail("an intent")
            self.at = match.end()
            if self._eat("("):
                yield from self._arguments(match[1])
            elif match.start() == 0 and self.at == len(self.text):
                yield Item(match[1])
            else:
                # Or else any sentence would read as a run of intents.
                self._fail("'('")
            self._take(_BETWEEN_INTENTS)

    def _arguments(self, intent: str) -> Iterator[Item]:
        self._take(_BETWEEN_SLOTS)
        if self._take(_NO_ARGUMENTS):
            yield Item(intent)
            return
        while not self._eat(")"):
            slot = self._take(_SLOT).strip()
            if not slot:
                self._fail("a slot or ')'")
            if self._eat("["):
                yield Item(intent, slot, self._bracketed())
            else:
                yield Item(intent, slot, self._value() if self._eat("=") else None)
            self._take(_BETWEEN_SLOTS)

    def _value(self) -> str | None:
        self._take(_SPACES)
        closing = _QUOTES.get(self.text[self.at : self.at + 1])
        value = self._quoted(closing) if closing else None
        return (self._bare() if value is None else value).strip() or None

    def _quoted(self, closing: str) -> str | None:
        """Reads up to a quote that ends the argument, so `'Ben & Jerry's'` needs no escape."""
        found = _CLOSINGS[closing].search(self.text, self.at + 1)
        # A quote that opens a later value shows that this one merely starts with an apostrophe.
        stop = found.start() if found else len(self.text)
        if not found or found["opens"] is not None:  # or that it ends in a backslash, which escapes nothing
            found = _ESCAPED_CLOSINGS[closing].search(self.text, self.at + 1, stop)
        if not found:
            return None
        value = self.text[self.at + 1 : found.start()].replace("\\" + closing, closing)
        self.at = found.start() + 1
        return value

    def _bare(self) -> str:
        depth = 0
        for end in range(self.at, len(self.text)):
            char = self.text[end]
            if depth == 0 and char in ";,)" and self._ends_value(end):
                return self._take_to(end)
            depth += _PARENTHESES.get(char, 0)
        self.at = len(self.text)
        return self._fail("')'")

    def _ends_value(self, at: int) -> bool:
        char = self.text[at]
        # SC-GPT sets its separators off with spaces, so a semicolon right after a word is part of the value.
        is_separator = char == ")" or (char == ";" and (not self._is_spaced or self.text[at - 1] == " "))
        return is_separator or bool(_NEXT_ASSIGNMENT.match(self.text, at))

    def _bracketed(self) -> str | None:
        depth = 1
        for end in range(self.at, len(self.text)):
            depth += _BRACKETS.get(self.text[end], 0)
            if depth == 0:
                return self._take_to(end + 1)[:-1].strip() or None
        return self._fail("']'")

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        assert match  # each of these patterns also matches nothing
        return self._take_to(match.end())

    def _take_to(self, end: int) -> str:
        taken = self.text[self.at : end]
        self.at = end
        return taken

    def _eat(self, char: str) -> bool:
        found = self.text.startswith(char, self.at)
        self.at += 1 if found else 0
        return found

    def _fail(self, expected: str) -> NoReturn:
        raise InvalidInput(
            f"can't read the act {excerpt(self.text)}: expected {expected} at character {self.at + 1}; "
            "an act looks like 'inform(name=Zizzi; area=centre) request(time)'"
        )
