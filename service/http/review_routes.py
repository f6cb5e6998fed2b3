"""`/review`: the requests that a classifier was not sure of, to label or dismiss."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from everlearn.classification.example import ClassificationExample
from everlearn.core.validation import Strict, validated
from memory_store import review
from memory_store.classification import label_requests
from memory_store.database import MAX_ID
from service.http.bodies import documented, json_body
from service.http.context import Context, Parts
from service.http.memory_routes import Changed, Taught, once_in_use
from service.http.paging import PAGE_SIZE, Limit, Page
from service.http.problems import PROBLEMS
from service.runtime.review_groups import DoubtGroup, grouped

router = APIRouter(prefix="/review", tags=["memory"], responses=PROBLEMS)

# A group's rank, and not its place, which moves as the groups before it are dealt with.
_Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,19}-[0-9]{1,19}$")]


class ReviewPage(Page[DoubtGroup]):
    enabled: bool = Field(description="Whether this server keeps requests: see EVERLEARN_REVIEW_SIZE")


class Dismissal(Strict):
    ids: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(min_length=1, max_length=10_000, examples=[[1]])


class Labelling(Dismissal):
    label: str = Field(examples=["card_arrival"])


@router.get("")
def list_doubts(
    parts: Context, model: str | None = None, cursor: _Cursor = None, limit: Limit = PAGE_SIZE
) -> ReviewPage:
    """Low-score and out-of-scope requests to `/classify`, in groups of like ones, commonest first."""
    with parts.store.database.read() as connection:
        waiting = review.waiting(connection, model)
    groups = grouped(waiting)
    if cursor:
        count, first_id = map(int, cursor.split("-"))
        groups = [group for group in groups if group.rank > (-count, first_id)]
    last = groups[limit - 1] if len(groups) > limit else None
    following = f"{last.count}-{last.requests[0].id}" if last else None
    return ReviewPage(items=groups[:limit], next=following, enabled=bool(parts.settings.review_size))


@router.post("/label", openapi_extra=documented(Labelling))
async def label_doubts(request: Request, parts: Context) -> Taught:
    """Moves requests into the memory as taught examples. Answers the examples' ids."""
    form = validated(Labelling, await json_body(request, parts.settings))
    label = ClassificationExample.parse({"text": "-", "label": form.label}, parts.settings).label
    return await run_in_threadpool(_label, parts, form.ids, label)


@router.post("/dismiss", openapi_extra=documented(Dismissal))
async def dismiss_doubts(request: Request, parts: Context) -> Changed:
    """Deletes requests from the queue. Answers the ids of those that were still there."""
    form = validated(Dismissal, await json_body(request, parts.settings))
    ids = await run_in_threadpool(parts.store.database.apply, review.dismiss, form.ids)
    await run_in_threadpool(parts.store.database.scrub)
    return Changed(ids=ids)


def _label(parts: Parts, request_ids: list[int], label: str) -> Taught:
    return once_in_use(parts, *parts.store.change(label_requests, request_ids, label))
