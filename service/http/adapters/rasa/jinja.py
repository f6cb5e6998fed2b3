"""Rasa Pro's Jinja responses. As with `{name}`, a value that is not set is never said."""

from functools import lru_cache
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from service.http.adapters.rasa.filling import Unspeakable, Values, is_unset


class _Unset(jinja2.Undefined):
    """Stands for a missing, null or blank value. It may be tested, but not written out."""

    __str__ = jinja2.Undefined._fail_with_undefined_error
    __hash__ = jinja2.Undefined.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, jinja2.Undefined) or is_unset(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _guarded(value: Any) -> Any:
    return _Unset() if is_unset(value) and value != [] else value


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # A slot that is called `items` is said, and not the dictionary's method of that name.
        is_key = isinstance(obj, dict) and attribute in obj
        return _guarded(obj[attribute] if is_key else super().getattr(obj, attribute))

    def getitem(self, obj: Any, argument: Any) -> Any:
        return _guarded(super().getitem(obj, argument))


def _written(value: Any) -> Any:
    if value is None or isinstance(value, dict):
        raise jinja2.UndefinedError
    return ", ".join(str(_written(entry)) for entry in value or [None]) if isinstance(value, list) else value


_ENVIRONMENT = _Environment(undefined=_Unset, finalize=_written)
_ENVIRONMENT.tests["none"] = lambda value: value is None or isinstance(value, _Unset)


@lru_cache(maxsize=4096)  # the texts are the operator's
def compiled(text: str) -> jinja2.Template:
    try:
        return _ENVIRONMENT.from_string(text)
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(f"not valid Jinja: {error.message}") from None


def rendered(text: str, values: Values) -> str:
    try:
        result = compiled(text).render({name: _guarded(value) for name, value in values.items()})
        result.encode()  # fails for half a surrogate pair
    except jinja2.UndefinedError:
        raise Unspeakable("a value of its Jinja template is not set, or is no text") from None
    except Exception as error:  # the template's own, whose message may quote a value
        raise Unspeakable(f"its Jinja template met {type(error).__name__}") from None
    return result
