"""What the pipeline and the gate need to know of a kind of model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from everlearn.core.reports import Scores
from learner.training import TrainingInput, TrainingResult
from memory_store.database import Connection


class Metric(NamedTuple):
    """Turns one of a scorer's scores into points from 0 to 100, of which more is better."""

    name: str
    factor: float = 1.0
    offset: float = 0.0

    def points(self, scores: Scores | None) -> float | None:
        """The points for these scores, or None if they lack this one."""
        value = (scores or {}).get(self.name)
        return None if value is None else self.offset + self.factor * value

    def format(self, points: float) -> str:
        """Writes points in the score's own unit, as the report has it."""
        decimals = 3 if self.factor == 100 else 1
        return f"{(points - self.offset) / self.factor:.{decimals}f}"


@dataclass(frozen=True)
class LearnerSpec:
    """How a kind is trained, scored and judged. Each kind's `spec.py` makes one."""

    learn: Callable[[TrainingInput[Any, Any]], TrainingResult[Any]]
    metric: Metric  # must not regress, or be below an audit's floor
    case_metric: Metric  # must be perfect on each must-pass case, and must not regress
    # Given a model's id and a version, reads what operators have changed since, which its weights lack.
    edits_since: Callable[[Connection, int, int], Sequence[Any]] = lambda *_: ()
