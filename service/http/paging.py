"""Lists are `{items, next}`. Passing `next` back as `cursor` gives the following page."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel

from memory_store.database import MAX_ID

ItemT = TypeVar("ItemT")

Cursor = Annotated[int | None, Query(ge=0, le=MAX_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
PAGE_SIZE = 100


class Page(BaseModel, Generic[ItemT]):
    items: list[ItemT]
    next: str | None


def cut(
    found: Sequence[ItemT], limit: int, position: Callable[[ItemT], int]
) -> tuple[list[ItemT], str | None]:
    """A page's items and `next`, from a query for one more than `limit`."""
    return list(found[:limit]), str(position(found[limit - 1])) if len(found) > limit else None
