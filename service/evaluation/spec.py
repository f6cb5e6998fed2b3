"""What an evaluation needs to know of a kind of model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from everlearn.core.errors import Conflict
from everlearn.core.reports import Scores
from everlearn.core.wire.evaluations import Interval, Outcome
from service.evaluation.statistics import share, share_interval

Json = dict[str, Any]

COMMONEST = 50  # of the confusions and the refusals
REFUSED = "refused"  # the one field of what stands for a reply that the model refused to give


class Answered(NamedTuple):
    """A reply that a bot would act on unless its score is too low."""

    score: float
    is_right: bool


@dataclass
class Judgement:
    """One version's outcome for each row, and the figures that only its kind of model has."""

    outcomes: list[Outcome] = field(default_factory=list)
    answered: list[Answered] | None = None  # None where replies have no score
    scores: Scores = field(default_factory=dict)
    intervals: dict[str, Interval] = field(default_factory=dict)
    tables: dict[str, Any] = field(default_factory=dict)  # further fields of the results

    def add_share(self, name: str, count: int, total: int) -> None:
        """Adds a score that is a share of rows, with its interval."""
        self.scores[name] = share(count, total)
        if interval := share_interval(count, total):
            self.intervals[name] = interval


@dataclass(frozen=True)
class EvaluationSpec:
    """How a kind's rows are asked and judged. Each kind's module here makes one."""

    route: str
    request_of: Callable[[Json], Json]  # picks from a row what the model is asked
    kept_of: Callable[[Json], Json]  # picks from a reply what `judge` needs
    judge: Callable[[Sequence[Json], Sequence[Json], Mapping[str, str]], Judgement]  # rows, replies, options
    main_score: str
    options: tuple[str, ...] = ()
    is_about_row: Callable[[Conflict], bool] = lambda error: False  # or else it ends the evaluation
