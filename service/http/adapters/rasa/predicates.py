"""Rasa Pro's conditions written as text, such as `slots.age >= 18 and not slots.member`.

The language is pypred's. That library writes its parser's tables into its own folder when it runs.
"""

import operator
import re
from collections import deque
from collections.abc import Callable, Mapping, Sized
from typing import Any

from service.http.adapters.rasa.filling import Unspeakable

_Slots = Mapping[str, Any]
_Term = Callable[[_Slots], Any]

_TOKEN = re.compile(r"""\#.*|(-?\d+(?:\.\d+)?|[\w\-.:;]+|"[^"]*"|'[^']*'|[<>=!]=|\S)""")
_NUMBER, _NAME = re.compile(r"-?\d+(\.\d+)?"), re.compile(r"[\w\-.:;]+")
_LONGEST_MATCHED = 1000  # a pattern may take far more than linear time, and can't be interrupted


class _Absent:
    """`undefined` or `empty`. Both are false, and neither is above or below anything."""

    def __bool__(self) -> bool:
        return False

    def __lt__(self, other: object) -> bool:
        return False

    __le__ = __gt__ = __ge__ = __lt__


_UNDEFINED, _EMPTY = _Absent(), _Absent()
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": _UNDEFINED, "empty": _EMPTY}


def _equals(left: Any, right: Any) -> bool:
    if _EMPTY is left or _EMPTY is right:
        return all(isinstance(one, _Absent) or (isinstance(one, Sized) and not one) for one in (left, right))
    return bool(left == right)


def _differs(left: Any, right: Any) -> bool:
    return left is not right if left is _UNDEFINED else not _equals(left, right)


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(["=", "==", "is"], _equals),
    **dict.fromkeys(["!=", "is not"], _differs),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "contains": lambda whole, part: isinstance(whole, Sized) and operator.contains(whole, part),  # type: ignore[arg-type]
}
_WORDS = {"and", "or", "not", "matches", *_COMPARISONS, *_CONSTANTS}


class Predicate:
    """Raises `ValueError` for a text that is none."""

    def __init__(self, text: str) -> None:
        if "{{" in text or "{%" in text:
            raise ValueError("a user's words could rewrite a condition with Jinja in it; write slots.NAME")
        tokens = filter(None, _TOKEN.findall(text))
        self._tokens: deque[str] = deque(
            token.lower() if token.lower() in _WORDS else token for token in tokens
        )
        self._term = self._expression()
        if self._tokens:
            raise ValueError(f"the condition has an unexpected {self._tokens[0]!r}")

    def holds(self, slots: _Slots) -> bool:
        try:
            return bool(self._term(slots))
        except TypeError:  # as in Rasa, where `slots.age > 18` is false while the slot is unset
            return False

    def _expression(self) -> _Term:
        """`and` binds no tighter than `or`: each takes all that is to its right."""
        left = self._negation()
        word = self._take("and", "or")
        if not word:
            return left
        right = self._expression()
        if word == "and":
            return lambda slots: bool(left(slots) and right(slots))
        return lambda slots: bool(left(slots) or right(slots))

    def _negation(self) -> _Term:
        if not self._take("not"):
            return self._comparison()
        negated = self._negation()
        return lambda slots: not negated(slots)

    def _comparison(self) -> _Term:
        left = self._operand()
        if self._take("matches"):
            pattern = _pattern(self._next())
            return lambda slots: _matches(pattern, left(slots))
        word = self._take(*_COMPARISONS)
        if not word:
            return left
        compare = _COMPARISONS["is not" if word == "is" and self._take("not") else word]
        right = self._operand()
        return lambda slots: compare(left(slots), right(slots))

    def _operand(self) -> _Term:
        if self._take("("):
            inner = self._expression()
            if not self._take(")"):
                raise ValueError("the condition lacks a ')'")
            return inner
        if self._take("{"):
            members = []
            while not self._take("}"):
                members.append(self._operand())
            return lambda slots: frozenset(member(slots) for member in members)
        return _value(self._next())

    def _take(self, *wanted: str) -> str | None:
        return self._tokens.popleft() if self._tokens and self._tokens[0] in wanted else None

    def _next(self) -> str:
        if not self._tokens:
            raise ValueError("the condition ends too early")
        return self._tokens.popleft()


def _value(token: str) -> _Term:
    if token in _CONSTANTS:
        return lambda _: _CONSTANTS[token]
    if _NUMBER.fullmatch(token):
        return lambda _: float(token)
    if len(token) > 1 and token[0] in "'\"":
        return lambda _: token[1:-1]
    if token in _WORDS or not _NAME.fullmatch(token):
        raise ValueError(f"the condition has an unexpected {token!r}")
    return lambda slots: _looked_up({"slots": slots}, token)


def _looked_up(value: Any, path: str) -> Any:
    for name in path.split("."):
        if name not in value:  # within an unset slot, the TypeError makes the whole condition false
            return _UNDEFINED
        value = value[name]
    return value


def _pattern(token: str) -> re.Pattern[str]:
    try:
        return re.compile(token.strip("'\""))
    except re.error as error:
        raise ValueError(f"the condition's pattern is not valid: {error}") from None


def _matches(pattern: re.Pattern[str], value: Any) -> bool:
    if isinstance(value, str) and len(value) > _LONGEST_MATCHED:
        raise Unspeakable(f"a condition can't match a text of more than {_LONGEST_MATCHED:,} characters")
    return isinstance(value, str) and bool(pattern.search(value))
