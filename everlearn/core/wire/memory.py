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


class Changed(Reply):
    """The ids of what was added or deleted."""

    ids: list[int]


class Taught(Changed):
    """The ids of taught examples, and the first revision of the memory that has them."""

    model: str
    memory_revision: int
    notes: list[str] = Field([], description="What may be a mistake, such as a misspelt label")
