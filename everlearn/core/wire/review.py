"""The replies of `/review`."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from everlearn.core.examples import Kind
from everlearn.core.wire.base import Page, Reply, known_values
from everlearn.core.wire.inference import LabelScore
from everlearn.core.wire.memory import Changed, Taught

_UNDO_ID = Field(
    None, description="Only with `undoable`: for POST /review/undo", exclude_if=lambda value: value is None
)


class ReviewRequest(Reply):
    id: int
    text: str
    count: int = Field(description="How often it was asked, in any case and spacing")
    score: float
    out_of_scope: bool
    asked_at: datetime = Field(description="When it was last asked")


class ReviewGroup(Reply):
    model: str
    kind: Annotated[str, known_values(Kind)]
    count: int
    suggestions: list[LabelScore]
    requests: list[ReviewRequest] = Field(description="Commonest first")

    @property
    def rank(self) -> tuple[int, int]:
        return -self.count, self.requests[0].id


class ReviewPage(Page[ReviewGroup]):
    enabled: bool = Field(description="Whether this server keeps requests: see EVERLEARN_REVIEW_SIZE")


class Dismissed(Changed):
    """The ids of the requests that have left the review queue."""

    undo_id: int | None = _UNDO_ID


class Reviewed(Taught):
    """The examples that requests from the review queue have become."""

    undo_id: int | None = _UNDO_ID
