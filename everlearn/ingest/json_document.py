"""Walks a JSON document a row at a time, so that a large one is never in memory whole.

The standard library parses each row. ijson would refuse NaN, respell 1e3, and give no line for a fault.
"""

import re
from collections.abc import Collection, Iterator
from typing import IO, Any, NoReturn

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.json_text import MalformedJson, check_values, count_values, parse_value
from everlearn.core.settings import MIB, Limits

COMMENTS = ("#", "//", "```")  # lines around the JSON: a banner, or the fence that a chat puts there
_BLOCK = MIB // 4
_MARGIN = 16  # a number, a word or an escape this near the end of what is read may be cut off
_SPACES = re.compile(r"[ \t\n\r\ufeff]*+")  # joined files have a byte-order mark at each seam

Part = tuple[str | None, Any]  # an object's member, or a row, which has None for a name


class JsonDocument:
    """A cursor in a stream of JSON. With `is_file`, NaN is allowed."""

    def __init__(self, text: IO[str], limits: Limits, is_file: bool = False) -> None:
        self._text = text
        self._limits = limits
        self._is_file = is_file
        self._buffer = ""
        self._at = 0
        self._line = self._column = 1  # where the buffer starts
        self._last_start = 0  # of the value that was read last
        self._held_chars = self._held_values = 0

    def next_char(self) -> str:
        """Skips spaces, and returns the next character without taking it. At the end it is empty."""
        while True:
            spaces = _SPACES.match(self._buffer, self._at)
            assert spaces
            self._at = spaces.end()
            if self._at < len(self._buffer) or not self._read_on():
                return self._buffer[self._at : self._at + 1]

    def skip_comments(self) -> None:
        while self.next_char() in ("#", "/", "`"):
            while (end := self._buffer.find("\n", self._at)) == -1 and self._read_on():
                pass
            self._at = len(self._buffer) if end == -1 else end

    def rows(self, depth: int = 1) -> Iterator[Any]:
        """Yields the values of the list that starts here."""
        return (self.value(depth) for _ in self._entries("]"))

    def parts(self, row_lists: Collection[str]) -> Iterator[Part]:
        """Yields the members of the object that starts here. A row list comes empty, and then row by row."""
        self._held_chars = self._held_values = 0
        for _ in self._entries("}"):
            if self.next_char() != '"':
                self._fail("Expecting property name enclosed in double quotes")
            name = self.value(1)
            self._held_chars += len(name)
            self._pass(":")
            if name in row_lists and self.next_char() == "[":
                self._last_start = self._at
                yield name, []
                yield from ((None, row) for row in self.rows(2))
            else:
                yield name, self.value(1)

    def hold(self) -> None:
        """Says that the member just yielded is kept. All of an object's that are kept count as one row."""
        text, most = self._buffer[self._last_start : self._at], self._limits.max_json_values
        self._held_chars += len(text)
        self._held_values += 1 + count_values(text, most)
        if self._held_chars > self._limits.max_row_chars:
            self._refuse("max_row_chars")
        if self._held_values > most:
            self._refuse("max_json_values")

    def value(self, depth: int = 0) -> Any:
        self.next_char()
        while True:
            try:
                value, end = parse_value(self._buffer, self._at, self._limits, depth, self._is_file)
            except MalformedJson as error:
                may_be_cut = error.cause.startswith("Unterminated") or self._is_near_end(error.at)
                if not (may_be_cut and self._read_on()):
                    self._at = error.at
                    self._fail(error.cause)
            except InvalidInput as error:
                line, column = self._place()
                raise InvalidInput(f"{error}, in the value at line {line}, column {column}") from None
            else:
                if not (self._is_near_end(end) and self._read_on()):
                    self._check_size(end)
                    self._last_start, self._at = self._at, end
                    return value

    def expect_end(self) -> None:
        if self.next_char():
            self._fail("Extra data")

    def _entries(self, closing: str) -> Iterator[None]:
        self._at += 1
        if self.next_char() != closing:
            yield
            while self.next_char() != closing:
                self._pass(",")
                yield
        self._at += 1

    def _pass(self, char: str) -> None:
        if self.next_char() != char:
            self._fail(f"Expecting {char!r} delimiter")
        self._at += 1

    def _is_near_end(self, at: int) -> bool:
        return at + _MARGIN > len(self._buffer)

    def _read_on(self) -> bool:
        """Reads more text. The buffer grows by half each time, so a long value is parsed only a few times."""
        self._check_size(len(self._buffer) - _MARGIN)
        unread = len(self._buffer) - self._at
        if block := self._text.read(_BLOCK + max(min(unread // 2, self._limits.max_row_chars - unread), 0)):
            self._line, self._column = self._place()
            self._buffer, self._at = self._buffer[self._at :] + block, 0
        return bool(block)

    def _check_size(self, end: int) -> None:
        """Checks the value that starts here, as far as `end`."""
        if end - self._at > self._limits.max_row_chars:
            self._refuse("max_row_chars")
        if end - self._at > self._limits.max_json_values:
            try:
                check_values(self._buffer[self._at : end], self._limits)
            except TooLarge:
                self._refuse("max_json_values")

    def _refuse(self, limit: str) -> NoReturn:
        (line, column), unit = self._place(), "characters" if limit == "max_row_chars" else "values"
        raise TooLarge(
            f"line {line}, column {column}: the row has more {unit} than {self._limits.cite(limit)}; "
            "if it holds many rows, write them as JSON Lines, or as a list called `examples`"
        ) from None

    def _place(self) -> tuple[int, int]:
        last_break = self._buffer.rfind("\n", 0, self._at)
        column = self._column + self._at if last_break == -1 else self._at - last_break
        return self._line + self._buffer.count("\n", 0, self._at), column

    def _fail(self, cause: str) -> NoReturn:
        line, column = self._place()
        is_cut = cause.startswith("Unterminated") or not self.next_char()
        hint = "; it ends too soon, as if truncated" if is_cut else ""
        raise InvalidInput(f"not valid JSON: {cause} at line {line}, column {column}{hint}") from None
