"""The models that the current caller may see. To the store's look-ups, any other does not exist.

A request's key sets the scope. Threads of the server's own, the learner and commands have none, and see all.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import sqlalchemy as sa

from everlearn.core.errors import NotFound, excerpt
from memory_store.tables import models

_NAMES_SHOWN = 20
_names: ContextVar[frozenset[str] | None] = ContextVar("scope", default=None)


@contextmanager
def limited_to(names: Iterable[str] | None) -> Iterator[None]:
    """Shows only these models. None shows all, as work on state that all callers share must see them."""
    token = _names.set(None if names is None else frozenset(names))
    try:
        yield
    finally:
        _names.reset(token)


def names() -> list[str] | None:
    """Lists the scope's models, whether or not they exist yet. None stands for all."""
    return None if (own := _names.get()) is None else sorted(own)


def includes(name: str) -> bool:
    return (own := _names.get()) is None or name in own


def check(name: str) -> None:
    """Refuses a model outside the scope. It reads nothing, so its error can't tell whether that exists."""
    if not includes(name):
        own = ", ".join((names() or [])[:_NAMES_SHOWN])
        raise NotFound(f"unknown model {excerpt(name)}; this key is for: {own}")


def has_name(model_name: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """Makes a condition on a column of models' names."""
    return sa.true() if (own := names()) is None else model_name.in_(own)


def has_id(model_id: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
    """Makes a condition on a table's `model_id`. Every query by an id that a caller gave needs it."""
    if _names.get() is None:
        return sa.true()
    return model_id.in_(sa.select(models.c.id).where(has_name(models.c.name)).correlate(None))


def own_token(token: str) -> str:
    """Makes a token that a caller chose, such as an idempotency key, differ from any of another scope."""
    if (own := names()) is None:
        return token
    return f"\n{hashlib.sha256(json.dumps(own).encode()).hexdigest()}\n{token}"  # no header has a line break
