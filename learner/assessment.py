"""Scores a trained version and its parent on each domain, and asks the gate for its verdict."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from everlearn.core.examples import Example, Row
from everlearn.core.reports import Progress, Report, TaskScores, Verdict
from learner import gate
from learner.spec import LearnerSpec
from learner.training import Domain, TrainingInput, TrainingResult


def assess(
    spec: LearnerSpec,
    inputs: TrainingInput[Any, Any],
    result: TrainingResult[Any],
    ancestors: Sequence[Report],
    margin: float,
) -> tuple[list[TaskScores], Verdict]:
    """Gives each domain's scores, and the verdict. `ancestors` runs from the parent back."""
    parent_scores = ancestors[0].tasks if ancestors else []
    scores, watched = [], []
    labels = Counter(row.example.label for domain in inputs.domains for row in _scored_rows(domain, result))
    for index, domain in enumerate(inputs.domains):
        inputs.on_progress(Progress(stage="scoring", fraction=index / len(inputs.domains)))
        scores.append(_score(domain, result, parent_scores, labels))
        if any(task.name == domain.name for task in parent_scores):
            watched.append(gate.Watched(scores[-1], inputs.known_among(_scored_rows(domain, result))))
    return scores, gate.judge(spec, result, watched, ancestors, inputs.cases, margin)


def _scored_rows(domain: Domain[Example], result: TrainingResult[Example]) -> list[Row[Example]]:
    if result.scored_ids is None:
        return domain.held_out
    return [row for row in domain.rows if row.id in result.scored_ids]


def _score(
    domain: Domain[Example],
    result: TrainingResult[Example],
    parent_scores: list[TaskScores],
    labels: Counter[str | None],
) -> TaskScores:
    rows, before, after = _scored_rows(domain, result), None, None
    earlier = next((task for task in parent_scores if task.name == domain.name), None)
    if len(rows) >= gate.MIN_ROWS_TO_SCORE and result.keeps_scores:
        before = after = earlier.after if earlier else None
    elif len(rows) >= gate.MIN_ROWS_TO_SCORE:
        after = result.after(rows, domain.name)
        is_unchanged = earlier and not domain.new and earlier.held_out == len(rows)
        if result.before and (result.rescores_parent or not is_unchanged):
            before = result.before(rows, domain.name)
        elif earlier:  # retraining comes here too: it must work even if the parent's weights are damaged
            before = earlier.after
    return TaskScores(
        name=domain.name,
        held_out=len(rows),
        before=before,
        after=after,
        trained=bool(domain.new),
        chance=_chance(rows, labels) if after else None,
    )


def _chance(rows: Sequence[Row[Example]], labels: Counter[str | None]) -> float | None:
    """Gives the accuracy on these rows of guessing each label as often as it occurs in the whole model."""
    if None in labels:
        return None
    return round(100 * sum(labels[row.example.label] for row in rows) / labels.total() / len(rows), 1)
