"""Cuts lists into pages."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Annotated

from fastapi import Query

from everlearn.core.wire.base import ItemT, Page
from memory_store.database import MAX_ID

Cursor = Annotated[int | None, Query(ge=0, le=MAX_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
PAGE_SIZE = 100


def page_of(
    found: Sequence[ItemT], limit: int, position: Callable[[ItemT], object] = attrgetter("id")
) -> Page[ItemT]:
    """Makes a page of the first `limit` items. Query for one more, to learn whether another page follows."""
    following = str(position(found[limit - 1])) if len(found) > limit else None
    return Page(items=list(found[:limit]), next=following)
