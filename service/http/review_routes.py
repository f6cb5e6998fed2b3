"""`/review`: look at the requests that a model was not sure of, settle them, and undo that."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.fields import checked_label
from everlearn.core.validation import Strict
from everlearn.core.wire.keys import Role
from everlearn.core.wire.memory import Changed
from everlearn.core.wire.review import Dismissed, Reviewed, ReviewPage
from memory_store import classification, memory, review, review_undo
from memory_store.database import MAX_ID, Connection, T
from service.http.access import allow
from service.http.bodies import documented, json_form
from service.http.context import Context
from service.http.memory_routes import checked_teaching, wait_until_served
from service.http.paging import PAGE_SIZE, Limit, page_of
from service.runtime.kinds import SERVING
from service.runtime.review_groups import grouped

router = APIRouter()

# A group's rank, and not its place, which moves as the groups before it are dealt with.
_Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,19}-[0-9]{1,19}$")]


class Dismissal(Strict):
    ids: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(min_length=1, max_length=10_000, examples=[[1]])
    undoable: bool = Field(False, description="Keeps the requests for 10 minutes, for POST /review/undo")

    def apply(self, connection: Connection, action: Callable[[Connection], T]) -> tuple[T, int | None]:
        if self.undoable:
            return review_undo.undoably(connection, self.ids, action)
        return action(connection), None


class Labelling(Dismissal):
    label: str = Field(examples=["card_arrival"])


class Answering(Dismissal):
    answer: str | None = Field(None, description="Some words of the source, or with none a new FAQ answer")
    source: int | None = Field(None, description="The id of a passage or an FAQ entry")
    answer_start: int | None = Field(None, description="In the source, if the words occur twice")


class Undoing(Strict):
    undo_id: int = Field(ge=1, le=MAX_ID)


@router.get("/review", tags=["memory"])
@allow(Role.REVIEWER)
def list_doubts(
    services: Context, model: str | None = None, cursor: _Cursor = None, limit: Limit = PAGE_SIZE
) -> ReviewPage:
    """Doubtful requests and unanswered questions, in groups of like ones, commonest first."""
    with services.store.database.read() as connection:
        waiting = review.waiting(connection, model)
    groups = grouped(waiting)
    if cursor:
        count, first_id = map(int, cursor.split("-"))
        groups = [group for group in groups if group.rank > (-count, first_id)]
    page = page_of(groups, limit, lambda group: f"{group.count}-{group.requests[0].id}")
    return ReviewPage(items=page.items, next=page.next, enabled=bool(services.settings.review_size))


@router.post("/review/label", tags=["memory"], openapi_extra=documented(Labelling))
@allow(Role.REVIEWER)
def label_doubts(services: Context, form: Annotated[Labelling, json_form(Labelling)]) -> Reviewed:
    """Moves requests into the memory as taught examples. Answers the examples' ids."""
    label = checked_label(form.label, "label", services.settings)
    with services.store.database.read() as connection:
        loaded = services.registry.live(review.model_of(connection, form.ids) or "")
    notes = SERVING[Kind.CLASSIFICATION].notes_on_labels([label], loaded.runtime if loaded else None)
    labelling = partial(classification.label_requests, ids=form.ids, label=label)
    taught, undo_id = services.store.change(form.apply, labelling)
    return Reviewed(**dict(wait_until_served(services, *taught, notes)), undo_id=undo_id)


@router.post("/review/answer", tags=["memory"], openapi_extra=documented(Answering))
@allow(Role.REVIEWER)
def answer_questions(services: Context, form: Annotated[Answering, json_form(Answering)]) -> Reviewed:
    """Teaches the answer to questions that the documents did not answer. Answers the examples' ids."""
    with services.store.database.read() as connection:
        items = review.still_waiting(connection, form.ids)
    name, *others = {item.model for item in items}
    if others or items[0].kind is not Kind.QA:
        raise InvalidInput("these requests must all be questions to one question-answering model")
    fields = form.model_dump(include={"answer", "source", "answer_start"}, exclude_none=True)
    rows = [{"question": item.request.text, **fields} for item in items]
    _, entries = checked_teaching(services, rows, name, Kind.QA)
    by_id = dict(zip([item.id for item in items], entries, strict=True))

    def teach(connection: Connection) -> tuple[list[int], int]:
        taken = review.take(connection, list(by_id), "answer")
        return memory.teach(connection, name, Kind.QA, [by_id[item.id] for item in taken])

    taught, undo_id = services.store.change(form.apply, teach)
    return Reviewed(**dict(wait_until_served(services, name, *taught, [])), undo_id=undo_id)


@router.post("/review/dismiss", tags=["memory"], openapi_extra=documented(Dismissal))
@allow(Role.REVIEWER)
def dismiss_doubts(services: Context, form: Annotated[Dismissal, json_form(Dismissal)]) -> Dismissed:
    """Deletes requests from the queue. Answers the ids of those that were still there."""
    ids, undo_id = services.store.database.apply(form.apply, partial(review.dismiss, ids=form.ids))
    services.store.database.scrub()
    return Dismissed(ids=ids, undo_id=undo_id)


@router.post("/review/undo", tags=["memory"], openapi_extra=documented(Undoing))
@allow(Role.REVIEWER)
def undo_review(services: Context, form: Annotated[Undoing, json_form(Undoing)]) -> Changed:
    """Returns an action's requests to the queue, and takes back what it taught. Answers the requests' ids."""
    name, restored = services.store.change(review_undo.undo, form.undo_id)
    services.registry.sync_memory(name)
    return restored
