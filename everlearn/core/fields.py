"""Checks the fields that rows and requests share."""

import re
from collections.abc import Mapping
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.core.json_text import scalar_text
from everlearn.core.settings import Limits

WHOLE_OFFSET = re.compile(r"\s*(\d{1,9})(?:\.0+)?\s*")  # a data frame may write 7 as 7.0


def required(row: Mapping[str, Any], field: str) -> Any:
    if row.get(field) is None:
        raise InvalidInput(f"{field!r} is missing")
    return row[field]


def text_field(row: Mapping[str, Any], field: str, limits: Limits) -> str:
    """Takes a row's field as text that is present, not blank and within the limit."""
    return checked_text(scalar_text(required(row, field), repr(field)), field, limits)


def checked_text(text: str, field: str, limits: Limits) -> str:
    if not text.strip():
        raise InvalidInput(f"{field!r} is empty")
    if len(text) > limits.max_text_chars:
        raise InvalidInput(f"{field!r} is longer than {limits.cite('max_text_chars')}")
    return text


def checked_label(text: str, field: str, limits: Limits) -> str:
    label = checked_text(text, field, limits).strip()
    if len(label) > limits.max_value_chars:
        raise InvalidInput(f"{field!r} is longer than {limits.cite('max_value_chars')}")
    if "\0" in label:
        raise InvalidInput(f"{field!r} holds a NUL character")
    return label


def optional_name(row: Mapping[str, Any], field: str, limits: Limits) -> str:
    """Takes a short field, or gives the empty text if it is absent."""
    given = row.get(field)
    return "" if is_absent(given) else checked_label(scalar_text(given, repr(field)), field, limits)


def is_absent(given: Any) -> bool:
    """Tells whether a value is null, blank, or NaN, which is how a data frame leaves one out."""
    return given is None or given != given or (isinstance(given, str) and not given.strip())
