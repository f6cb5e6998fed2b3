"""The replies of `/models/{name}/evaluations`. Scores are percentages, and intervals hold with 95%."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field

from everlearn.core.examples import Kind
from everlearn.core.reports import RowCounts, Scores
from everlearn.core.wire.base import Reply, known_values

RIGHT = "right"  # the verdict on a row that does not fail, and the name of their share

Interval = tuple[float, float]
Selection = Literal["failing", "mended", "broken", "all"]


class EvaluationStatus(StrEnum):
    """How far an evaluation is, or how it ended."""

    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class ClassScores(Reply):
    """How well one label or one entity was recognised."""

    name: str
    expected: int = Field(description="How often the file has it")
    given: int = Field(description="How often the replies have it")
    right: int
    precision: float | None
    recall: float | None
    f1: float
    precision_interval: Interval | None
    recall_interval: Interval | None


class Confusion(Reply):
    """How often rows of one label were given another."""

    expected: str
    given: str
    count: int


class RefusalCount(Reply):
    """For how many rows the verifier refused a candidate for one reason."""

    reason: str
    count: int


class CurvePoint(Reply):
    """What happens if replies that score below `threshold` are handed over."""

    threshold: float
    answered: float = Field(description="The share of all rows that the model still answers")
    precision: float | None = Field(description="The share of those answers that are right")
    precision_interval: Interval | None


class Comparison(Reply):
    """The evaluated version beside the one named by `against`, row by row."""

    scores: Scores = Field(description="Those of `against`")
    mended: int
    broken: int
    difference: float = Field(description="In points of the score `right`")
    interval: Interval
    p_value: float = Field(description="Of an exact, two-sided McNemar test")
    verdict: Annotated[str, known_values(["better", "worse", "unclear"])]


class Results(Reply):
    """The figures of a finished evaluation. A list that does not apply to the kind of model is empty."""

    rows: int
    failing: int
    main_score: str
    scores: Scores
    intervals: dict[str, Interval]
    verdicts: dict[str, int]
    labels: list[ClassScores] = Field(default=[], description="The lowest F1 first")
    entities: list[ClassScores] = Field(default=[], description="The lowest F1 first")
    confusions: list[Confusion] = Field(default=[], description="The commonest")
    refusals: list[RefusalCount] = Field(default=[], description="The commonest")
    curve: list[CurvePoint] = Field(default=[], description="At each hundredth of the score")
    comparison: Comparison | None = None


class Evaluation(Reply):
    """A file of examples, and how one version's replies to them turned out."""

    id: int
    name: str
    model: str
    kind: Annotated[str, known_values(Kind)]
    version: int
    against: int | None
    options: dict[str, str]
    status: Annotated[str, known_values(EvaluationStatus)]
    progress: float = Field(description="The fraction of the rows that have been asked")
    rows: RowCounts
    known_rows: int = Field(description="Those whose text the model has stored. They flatter the scores")
    results: Results | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class Outcome(Reply):
    """What one version made of one row."""

    verdict: str = Field(description="`right`, or what went wrong")
    given: str = Field(description="The reply's label, answer or sentence")
    score: float | None = None
    detail: str = ""
    source_id: int | None = Field(default=None, description="The stored passage or FAQ entry that answered")


class EvaluatedRow(Reply):
    """A row of an evaluation's file, and its outcome."""

    row: int
    line: int | None
    example: dict[str, Any]
    outcome: Outcome
    against: Outcome | None
    change: Annotated[str, known_values(["mended", "broken"])] | None

    @property
    def fails(self) -> bool:
        return self.outcome.verdict != RIGHT
