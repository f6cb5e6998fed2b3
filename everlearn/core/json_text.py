"""Reads untrusted JSON, keeping the digits of each number as they were sent."""

import json
import math
import re
from typing import Any, NoReturn

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.settings import Limits

_SPACES = " \t\n\r"
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class Number(float):
    """A float that remembers its spelling: a price sent as 12.50 must not be spoken as 12.5."""

    __slots__ = ("spelling",)
    spelling: str

    def __new__(cls, spelling: str) -> "Number":
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number

    def __str__(self) -> str:
        return self.spelling


class MalformedJson(InvalidInput):
    def __init__(self, error: json.JSONDecodeError) -> None:
        self.cause, self.at = error.msg.removesuffix(" at"), error.pos
        line = f"line {error.lineno}, " if "\n" in error.doc.rstrip() else ""
        super().__init__(f"not valid JSON: {self.cause} at {line}column {error.colno}")


def parse_json(text: str, limits: Limits, allow_nan: bool = False) -> Any:
    check_values(text, limits)
    value, end = parse_value(text, len(text) - len(text.lstrip(_SPACES)), limits, 0, allow_nan)
    if rest := text[end:].lstrip(_SPACES):
        raise MalformedJson(json.JSONDecodeError("Extra data", text, len(text) - len(rest)))
    return value


def check_values(text: str, limits: Limits) -> None:
    """Refuses JSON of too many values before it is parsed, since each takes a hundred bytes or so."""
    most = limits.max_json_values
    if len(text) > most and _count_marks(text) > most and count_values(text, most) > most:
        raise TooLarge(f"the JSON has more values than {limits.cite('max_json_values')}")


def count_values(text: str, most: int) -> int:
    """Counts the values inside JSON by its commas and brackets. Above `most`, the count is not exact."""
    bare, strings = _STRING.subn("", text, 2 * most + 2)  # a name and its value are two strings
    return max(_count_marks(bare), strings // 2)


def _count_marks(text: str) -> int:
    return text.count(",") + text.count("[") + text.count("{")


def parse_value(text: str, start: int, limits: Limits, depth: int, allow_nan: bool) -> tuple[Any, int]:
    """Parses the value at `start`, which is inside `depth` levels. Returns it, and where it ends."""
    try:
        value, end = (_NAN_DECODER if allow_nan else _DECODER).raw_decode(text, start)
        room = limits.max_nesting - depth
        if text.count("[", start, end) + text.count("{", start, end) > room and _deeper(value, room):
            raise RecursionError
        if _SURROGATE_ESCAPE.search(text, start, end):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise MalformedJson(error) from None
    except RecursionError:
        raise InvalidInput(f"the JSON is nested deeper than {limits.cite('max_nesting')}") from None
    except UnicodeEncodeError:
        raise InvalidInput("the JSON holds half of a surrogate pair, which is no character") from None
    except ValueError:
        raise InvalidInput("the JSON holds a number with too many digits") from None
    return value, end


def scalar_text(value: Any, what: str) -> str:
    """Gives a JSON string, number or boolean as the text that was sent."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if type(value) is float and not math.isfinite(value):
        raise InvalidInput(f"{what} is {json.dumps(value)}, which stands for no value")
    if isinstance(value, str | int | float):
        return str(value)
    raise InvalidInput(f"{what} must be text, not {json_type(value)}")


def json_type(value: Any) -> str:
    """Names a value's JSON type, for a message."""
    names = {dict: "an object", list: "a list", str: "text", bool: "a boolean", type(None): "null"}
    return names.get(type(value), "a number" if isinstance(value, int | float) else type(value).__name__)


def _deeper(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
    return bool(level)


def _refuse_constant(name: str) -> NoReturn:
    raise InvalidInput(f"not valid JSON: {name} is not a number")


_DECODER = json.JSONDecoder(parse_float=Number, parse_constant=_refuse_constant)
# Python writes NaN into its files. It should cost a row only in a field that is used.
_NAN_DECODER = json.JSONDecoder(parse_float=Number)
