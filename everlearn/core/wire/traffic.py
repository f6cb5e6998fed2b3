"""The reply of `/models/{name}/traffic`."""

from datetime import datetime

from pydantic import Field

from everlearn.core.wire.base import Reply


class TrafficCounts(Reply):
    """How many replies a version gave, and how many had each outcome."""

    version: int
    replies: int
    outcomes: dict[str, int]


class VersionTraffic(TrafficCounts):
    """A version's replies over the whole period."""

    labels: dict[str, int] = Field(description="Of the replies that were in scope, commonest first")
    scores: list[int] = Field(description="The replies that gave an answer, by each tenth of the score")


class HourTraffic(TrafficCounts):
    """A version's replies in the hour that begins `at`."""

    at: datetime


class Traffic(Reply):
    """What all servers have answered from a model. It holds no request's text."""

    model: str
    since: datetime
    low_score_below: float
    versions: list[VersionTraffic] = Field(description="Newest first")
    hours: list[HourTraffic] = Field(description="Oldest first")
