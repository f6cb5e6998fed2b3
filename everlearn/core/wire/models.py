"""The replies of `/models`."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from everlearn.core.examples import Kind
from everlearn.core.reports import Report
from everlearn.core.wire.base import Reply, known_values
from everlearn.core.wire.inference import SourceName


class Model(Reply):
    """A model's live version, and what that version knows."""

    name: str
    kind: Annotated[str, known_values(Kind)]
    live_version: int
    serving_version: int | None = Field(description="What this server answers from")
    error: str | None = Field(description="Why that is not the live version")
    memory_revision: int
    backbone: str | None
    domains: list[str]
    labels: list[str]
    sources: list[str] | None = Field(None, description="Allowed where a request names none. Null allows all")
    holds_forgotten: bool = Field(False, description="Whether stored weights may have learned forgotten rows")


class Domain(Reply):
    """The uploaded rows that the live version has under one task name."""

    name: str
    rows: int
    labels: dict[str, int] = Field(description="The rows of each, for a classifier")
    tasks: list[int] = Field(description="The ids of those that brought the rows")


class Version(Reply):
    """The weights that one task made, with their scores."""

    version: int
    parent: int
    live: bool
    pruned: bool
    task_id: int
    options: dict[str, Any]
    checksums: dict[str, str]
    report: Report
    created_at: datetime


class ServedWording(Reply):
    """A wording that a generation model has served, with no quoted value."""

    act: str = Field(description="With `...` in place of each quoted value")
    domains: list[str]
    template: str
    source: SourceName
    count: int
    pinned: bool = Field(description="Whether this wording is pinned for the act")
    replaced_by: str | None = Field(description="The act's latest pin, if that is another wording")
    example: dict[str, Any] = Field(description="Teach it to approve the wording, or edit its `text` first")
