"""The replies of `/memory`."""

from typing import Any

from pydantic import Field

from everlearn.core.wire.base import Reply


class StoredExample(Reply):
    """A stored row, and how it came to be stored."""

    id: int
    model: str
    example: dict[str, Any]
    taught: bool
    held_out: bool
    tasks: list[str]  # the names of those that brought it
    replaced_by: int | None = Field(None, description="The later row that takes this one out of use")
    in_use: bool | None = Field(
        default=None, description="For a passage or an FAQ entry: false if the live version never quotes it"
    )
    lapsed: bool = Field(
        default=False, description="Whether it was taught from a document that has lost its words"
    )


class Changed(Reply):
    """The ids of what was added or deleted."""

    ids: list[int]


class Taught(Changed):
    """The ids of taught examples, and the first revision of the memory that has them."""

    model: str
    memory_revision: int
    notes: list[str] = Field([], description="What may be a mistake, such as a misspelt label")


class TextCounts(Reply):
    """How many stored texts of each sort."""

    rows: int = 0
    passages: int = Field(default=0, description="The different passages, in those rows, that hold the text")
    documents: int = Field(default=0, description="Those that such passages belong to")
    review_requests: int = 0
    task_notes: int = Field(default=0, description="Skipped rows' reasons, errors, and notes in reports")
    wordings: int = Field(default=0, description="In the lists of served wordings")
    evaluation_rows: int = Field(default=0, description="Those that hold it themselves, or in a reply")


class Erasure(Changed):
    """What was forgotten, or in a dry run would be. `ids` are the rows'."""

    dry_run: bool = False
    counts: TextCounts = TextCounts()
    trained_models: list[str] = Field(
        default=[], description="Those whose stored weights may have learned it"
    )
    tasks: list[int] = Field(default=[], description="The retraining that `purge` has queued")
    remaining: TextCounts | None = Field(
        default=None, description="For `text`: what still holds it as a phrase"
    )
