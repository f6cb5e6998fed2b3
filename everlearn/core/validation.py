"""Checks a request's fields, and says what is wrong in one sentence."""

from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from everlearn.core.errors import InvalidInput, unknown
from everlearn.core.json_text import json_type

MAX_NAME_CHARS = 128


class Strict(BaseModel):
    """The base of request bodies, which take no unknown field and convert no type."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


StrictT = TypeVar("StrictT", bound=Strict)


def validated(form: type[StrictT], fields: Any, what: str = "field") -> StrictT:
    """Builds `form`. A field that is null counts as left out, as most clients mean it."""
    if not isinstance(fields, dict):
        raise InvalidInput(f"expected a JSON object, not {json_type(fields)}")
    known = _field_names(form)
    for name in fields:
        if name not in known:
            raise InvalidInput(unknown(what, name, known))
    try:
        return form.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        cause = "is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        raise InvalidInput(f"{what} {first['loc'][0]!r} {cause.removeprefix('Input ')}") from None


@cache
def _field_names(form: type[Strict]) -> list[str]:
    return [field.alias or name for name, field in form.model_fields.items()]


def is_name(name: str) -> bool:
    """Says whether a text can name a model or a task. Such names appear in URL paths."""
    return (
        0 < len(name) <= MAX_NAME_CHARS
        and name.isprintable()
        and name == name.strip()
        and "/" not in name
        and name not in (".", "..")
    )


def _check_name(name: str) -> str:
    if not is_name(name):
        raise ValueError(
            f"must be 1 to {MAX_NAME_CHARS} printable characters, with no '/' and no space at either end"
        )
    return name


Name = Annotated[str, AfterValidator(_check_name)]
