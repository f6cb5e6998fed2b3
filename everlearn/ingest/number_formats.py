"""A workbook's cell as its author saw it, which matters to a label or a price: 007, £12.50 and 14:40."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

_PIECE = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]'
    r"|\[(?P<relation><=|>=|<>|[<>=])(?P<bound>-?\d+(?:\.\d+)?)\]"
    r"|(?P<code>general|am/pm|a/p|\[(?:h+|m+|s+)\]|h+|m+|s+|[dye0#?.,%;@])"
    r"|\[[^\]]*\]|[_*]."  # a colour or a filler
    r"|(?P<sign>.)",
    re.IGNORECASE,
)
_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#", "?")
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_ROUNDING = Context(prec=900, rounding=ROUND_HALF_UP)


class _Piece(NamedTuple):
    code: str  # in lower case. Empty for a text that is shown as it is
    text: str


class _Section(NamedTuple):
    """One of a format's parts between semicolons."""

    pieces: list[_Piece]
    condition: tuple[str, float] | None

    @property
    def codes(self) -> list[str]:
        return [piece.code for piece in self.pieces]


def displayed(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, _sections(number_format))
    if isinstance(value, datetime | time | timedelta) and (
        shown := _time(value, _sections(number_format)[0])
    ):
        return shown
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return str(value)  # a date's format mostly follows the reader's language, which the file lacks
    return "" if value is None else str(value).replace("_x000D_", "")  # a carriage return


@lru_cache(maxsize=64)
def _sections(number_format: str) -> list[_Section]:
    sections = [_Section([], None)]
    for found in _PIECE.finditer(number_format[:255]):
        if found["code"] == ";":
            sections.append(_Section([], None))
        elif found["relation"]:
            sections[-1] = _Section(sections[-1].pieces, (found["relation"], float(found["bound"])))
        elif found["sign"] == "/":  # of a date or a fraction
            sections[-1].pieces.append(_Piece("/", "/"))
        elif found.lastgroup:
            sections[-1].pieces.append(_Piece((found["code"] or "").lower(), found[found.lastgroup]))
    return sections


def _number(value: float, sections: list[_Section]) -> str:
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"  # as many digits as Excel keeps
    if not abs(value) < 1e30:
        return plain
    section = _section_for(value, sections)
    shown, as_first = (_unsigned(plain.removeprefix("-"), one) for one in (section, sections[0]))
    # A format may show a zero as a dash or as nothing, and a negative number only by its colour.
    if not any(map(str.isalnum, shown)):
        shown = as_first
    if not any(map(str.isalnum, shown)):
        return plain
    shows_sign = shown != as_first and not sections[0].condition
    return f"-{shown}" if value < 0 and not shows_sign and not shown.startswith("-") else shown


def _section_for(value: float, sections: list[_Section]) -> _Section:
    """With no conditions, the sections are for positive numbers, negative ones, and zero."""
    *others, last = sections[:3]
    for section, default in zip(others, [(">" if len(others) == 2 else ">=", 0), ("<", 0)], strict=False):
        relation, bound = section.condition or default
        if _RELATIONS[relation](value, bound):
            return section
    return last


def _unsigned(number: str, section: _Section) -> str:
    """Shows a number by one section. Empty for a fraction or an exponent, whose plain number says more."""
    codes = section.codes
    if not set(codes) <= {"", "general", ".", ",", "%", *_DIGITS}:
        return ""
    places = [at for at, code in enumerate(codes) if code in _DIGITS]
    texts = [number if piece.code == "general" else piece.text for piece in section.pieces]
    if places:
        point = codes.index(".") if "." in codes else len(codes)
        wholes, decimals = [at for at in places if at < point], [at for at in places if at > point]
        # A comma between digits groups them. Each one after the last digit divides by a thousand.
        thousands = len(list(takewhile(",".__eq__, codes[places[-1] + 1 :])))
        is_grouped = bool(wholes) and "," in codes[wholes[0] : wholes[-1]]
        size = Decimal(number).scaleb(2 * codes.count("%") - 3 * thousands, _ROUNDING)
        rounded = size.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING)
        whole, _, fraction = f"{rounded:f}".partition(".")
        texts[places[0] : places[-1] + 1 + thousands] = [
            "" if piece.code == "," else piece.text
            for piece in section.pieces[places[0] : places[-1] + 1 + thousands]
        ]
        _place_whole(texts, wholes or [point], whole.lstrip("0"), is_grouped)
        _place_fraction(texts, decimals, fraction)
    return "".join(texts).strip()


def _place_whole(texts: list[str], places: list[int], digits: str, is_grouped: bool) -> None:
    """Puts digits in their places, from the right. The first place takes all that are left."""
    if texts[places[0]] == ".":
        texts[places[0]] = f"{digits}."
        return
    digits = digits.zfill(len("".join(texts[at] for at in places).lstrip("#?")))
    from_right = [
        f"{digit}," if is_grouped and power and power % 3 == 0 else digit
        for power, digit in enumerate(reversed(digits))
    ]
    for power, at in enumerate(reversed(places)):
        texts[at] = "".join(reversed(from_right[power : None if at == places[0] else power + 1]))


def _place_fraction(texts: list[str], places: list[int], digits: str) -> None:
    required = len("".join(texts[at] for at in places).rstrip("#?"))
    digits = digits.rstrip("0").ljust(required, "0")
    for number, at in enumerate(places):
        texts[at] = digits[number : number + 1]


def _time(value: datetime | time | timedelta, section: _Section) -> str:
    """Shows a time of day or a duration. Empty if the format has a date in it."""
    codes = section.codes
    units = {code.strip("[]")[:1] for code in codes}
    has_time = bool(units & {"h", "s"}) or "[m]" in codes or "[mm]" in codes  # a lone m is a month
    if not has_time or units & {"d", "y", "e"} or any(code.startswith("mmm") for code in codes):
        return ""
    if not isinstance(value, timedelta):
        value = timedelta(0, 3600 * value.hour + 60 * value.minute + value.second, value.microsecond)
    decimals = codes.count("0")
    exact = Decimal(str(abs(value.total_seconds())))
    whole, _, fraction = f"{exact.quantize(Decimal(1).scaleb(-decimals), context=_ROUNDING):f}".partition(".")
    digits, is_twelve_hour = iter(fraction), "am/pm" in codes or "a/p" in codes
    texts = [
        next(digits) if piece.code == "0" else _time_piece(piece, int(whole), is_twelve_hour)
        for piece in section.pieces
    ]
    return ("-" if value < timedelta() else "") + "".join(texts).strip()


def _time_piece(piece: _Piece, seconds: int, is_twelve_hour: bool) -> str:
    letters = piece.code.strip("[]")
    if piece.code in ("am/pm", "a/p"):
        return (piece.text.upper() if piece.code == "am/pm" else piece.text).split("/")[seconds // 43_200 % 2]
    if letters[:1] not in _SECONDS_IN:
        return "" if piece.code == "@" else piece.text
    count = seconds // _SECONDS_IN[letters[0]]
    if letters == piece.code:  # in brackets, it counts on past a day or an hour
        count %= 24 if letters[0] == "h" else 60
        count = (count % 12 or 12) if letters[0] == "h" and is_twelve_hour else count
    return str(count).zfill(min(len(letters), 2))
