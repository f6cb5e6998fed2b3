"""The routes that only classification models have: the review queue, and the renaming of labels."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from everlearn.core.fields import checked_label
from everlearn.core.validation import Strict
from everlearn.core.wire.base import Page
from everlearn.core.wire.memory import Changed, Taught
from everlearn.core.wire.models import Model
from memory_store import classification, review
from memory_store.database import MAX_ID
from service.http.bodies import documented, json_form
from service.http.context import Context
from service.http.memory_routes import wait_until_served
from service.http.model_routes import get_model
from service.http.paging import PAGE_SIZE, Limit, page_of
from service.runtime.classification.review_groups import ReviewGroup, grouped
from service.runtime.classification.spec import SPEC

router = APIRouter()

# A group's rank, and not its place, which moves as the groups before it are dealt with.
_Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,19}-[0-9]{1,19}$")]


class ReviewPage(Page[ReviewGroup]):
    enabled: bool = Field(description="Whether this server keeps requests: see EVERLEARN_REVIEW_SIZE")


class Dismissal(Strict):
    ids: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(min_length=1, max_length=10_000, examples=[[1]])


class Labelling(Dismissal):
    label: str = Field(examples=["card_arrival"])


class Renaming(Strict):
    old: str = Field(alias="from", examples=["card_late"])
    to: str = Field(examples=["card_arrival"])


@router.patch("/models/{name}/labels", tags=["learning"], openapi_extra=documented(Renaming))
def rename_label(services: Context, name: str, form: Annotated[Renaming, json_form(Renaming)]) -> Model:
    """Renames a label in every row and version, or merges it into another."""
    new = checked_label(form.to, "to", services.settings)
    services.store.change(classification.rename_label, name, form.old, new)
    return get_model(services, name)


@router.get("/review", tags=["memory"])
def list_doubts(
    services: Context, model: str | None = None, cursor: _Cursor = None, limit: Limit = PAGE_SIZE
) -> ReviewPage:
    """Low-score and out-of-scope requests to `/classify`, in groups of like ones, commonest first."""
    with services.store.database.read() as connection:
        waiting = review.waiting(connection, model)
    groups = grouped(waiting)
    if cursor:
        count, first_id = map(int, cursor.split("-"))
        groups = [group for group in groups if group.rank > (-count, first_id)]
    page = page_of(groups, limit, lambda group: f"{group.count}-{group.requests[0].id}")
    return ReviewPage(items=page.items, next=page.next, enabled=bool(services.settings.review_size))


@router.post("/review/label", tags=["memory"], openapi_extra=documented(Labelling))
def label_doubts(services: Context, form: Annotated[Labelling, json_form(Labelling)]) -> Taught:
    """Moves requests into the memory as taught examples. Answers the examples' ids."""
    label = checked_label(form.label, "label", services.settings)
    with services.store.database.read() as connection:
        loaded = services.registry.live(review.model_of(connection, form.ids) or "")
    notes = SPEC.notes_on_labels([label], loaded.runtime if loaded else None)
    taught = services.store.change(classification.label_requests, form.ids, label)
    return wait_until_served(services, *taught, notes)


@router.post("/review/dismiss", tags=["memory"], openapi_extra=documented(Dismissal))
def dismiss_doubts(services: Context, form: Annotated[Dismissal, json_form(Dismissal)]) -> Changed:
    """Deletes requests from the queue. Answers the ids of those that were still there."""
    ids = services.store.database.apply(review.dismiss, form.ids)
    services.store.database.scrub()
    return Changed(ids=ids)
