"""The replies of `/models`."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from everlearn.core.examples import Kind
from everlearn.core.reports import Report
from everlearn.core.wire.base import Reply, known_values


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
