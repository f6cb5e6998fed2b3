"""The typed notation: `inform(name=Zizzi; area=centre) request(time)`."""

import re
from collections.abc import Iterator
from typing import NoReturn

from everlearn.acts.items import Item
from everlearn.errors import InvalidInput, excerpt

_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_INTENT = re.compile(r"\??(\w[\w.-]*+)\s*+")
_SLOT = re.compile(r"[^=;,()]*+")
_BETWEEN_INTENTS = re.compile(r"[\s;,@&]*+")
_BETWEEN_SLOTS = re.compile(r"[\s;,]*+")
_SPACES = re.compile(r"\s*+")
_ARGUMENT_END = re.compile(r"\s*+[;,)]")
# "12,50" and "1 Mill Road, Ely" hold commas, so a comma ends a value only before another `slot=`.
_NEXT_ASSIGNMENT = re.compile(r",\s{0,9}[^\W\d][\w -]{0,80}=")


def typed_items(text: str) -> Iterator[Item]:
    return _Scanner(text).items()


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def items(self) -> Iterator[Item]:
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
        if self._eat(")"):
            yield Item(intent)
            return
        while not self._eat(")"):
            slot = self._take(_SLOT).strip()
            if not slot:
                self._fail("a slot or ')'")
            yield Item(intent, slot, self._value() if self._eat("=") else None)
            self._take(_BETWEEN_SLOTS)

    def _value(self) -> str | None:
        self._take(_SPACES)
        closing = _QUOTES.get(self.text[self.at : self.at + 1])
        value = self._quoted(closing) if closing else None
        return (self._bare() if value is None else value).strip() or None

    def _quoted(self, closing: str) -> str | None:
        """Ends at a quote that ends the argument, so `'Ben & Jerry's'` needs no escape."""
        end = self.at
        while (end := self.text.find(closing, end + 1)) != -1:
            if self.text[end - 1] != "\\" and _ARGUMENT_END.match(self.text, end + 1):
                value = self.text[self.at + 1 : end].replace("\\" + closing, closing)
                self.at = end + 1
                return value
            if self.text[self.at] == closing and self.text[end - 1] == "=":
                break  # the quote opens a later value: this one merely starts with an apostrophe
        return None

    def _bare(self) -> str:
        depth = 0
        for end in range(self.at, len(self.text)):
            char = self.text[end]
            if depth == 0 and (char in ";)" or (char == "," and _NEXT_ASSIGNMENT.match(self.text, end))):
                value, self.at = self.text[self.at : end], end
                return value
            depth += (char == "(") - (char == ")")
        self.at = len(self.text)
        return self._fail("')'")

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        assert match  # each of these patterns also matches nothing
        self.at = match.end()
        return match[0]

    def _eat(self, char: str) -> bool:
        found = self.text.startswith(char, self.at)
        self.at += found
        return found

    def _fail(self, expected: str) -> NoReturn:
        raise InvalidInput(
            f"can't read the act {excerpt(self.text)}: expected {expected} at character {self.at + 1}; "
            "an act looks like 'inform(name=Zizzi; area=centre) request(time)'"
        )
