"""A workbook's cell as its author saw it, which matters to a label or a price: 007, £12.50 and 14:40."""

import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Any

# A quoted or escaped text, a currency, a note such as a colour, a filler, the digits, or any other sign.
_PIECE = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|([#0][#0,]*(?:\.0+)?)|(.)')
_SIGNS = set("$£€¥%+-() ")
_ROUNDING = Context(prec=600, rounding=ROUND_HALF_UP)


def displayed(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, time) and not value.second and "s" not in number_format:
        hour = f"{value.hour:02}" if "hh" in number_format else str(value.hour)
        is_twelve_hour = "AM/PM" in number_format
        return value.strftime("%I:%M %p").removeprefix("0") if is_twelve_hour else f"{hour}:{value:%M}"
    if isinstance(value, date | time):
        return str(value)  # a date's format mostly follows the reader's language, which the file lacks
    return "" if value is None else str(value).replace("_x000D_", "")  # a carriage return


def _number(value: float, number_format: str) -> str:
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"  # as many digits as Excel keeps
    layout = _layout(number_format)
    if not (layout and abs(value) < 1e30):
        return plain
    before, digits, after = layout
    whole, _, decimals = digits.partition(".")
    size = abs(Decimal(plain)) * (100 if "%" in before + after else 1)
    rounded = size.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING)
    text = f"{rounded:,f}" if "," in whole else f"{rounded:f}".zfill(len(digits.replace("#", "")))
    return f"{'-' if value < 0 else ''}{before}{text}{after}".strip()


@lru_cache(maxsize=64)
def _layout(number_format: str) -> tuple[str, str, str] | None:
    """Splits a format into what precedes the digits, their pattern and what follows. None if rarer."""
    sides, digits = ["", ""], ""
    for quoted, escaped, currency, pattern, sign in _PIECE.findall(number_format.partition(";")[0][:255]):
        if (pattern and (digits or pattern.endswith(","))) or (sign and sign not in _SIGNS):
            return None
        sides[1 if digits else 0] += quoted + escaped + currency + sign
        digits = digits or pattern
    return (sides[0], digits, sides[1]) if digits else None
