"""Decides whether a trained version may go live."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from everlearn.core.errors import excerpt
from everlearn.core.examples import Row
from everlearn.core.reports import Report, TaskScores, Verdict
from learner.spec import LearnerSpec, Metric
from learner.training import Floor, Scorer, TrainingResult

MIN_ROWS_TO_SCORE = 5

_STANDARD_ERRORS = 2.0
# A model has many labels, and a sound new label takes some texts from the nearest old one.
_LABEL_STANDARD_ERRORS, _LABEL_MARGIN = 2.6, 40.0
_MIN_ROWS_FOR_FLOOR = 20
_PERFECT = 99.9

Rows = Sequence[Row[Any]]


class Watched(NamedTuple):
    """A domain that the parent learned, which must not get worse."""

    scores: TaskScores
    rows: Rows  # those that were scored, and that the parent had too


def judge(
    spec: LearnerSpec,
    result: TrainingResult[Any],
    watched: Sequence[Watched],
    ancestors: Sequence[Report],
    cases: Rows,
    margin: float,
) -> Verdict:
    """Passes a version whose rows are sound, that has not regressed, and that gets every case right.

    `ancestors` runs from the parent back.
    """
    reasons = list(result.audit.reasons)
    for domain in watched:
        for metric in dict.fromkeys([spec.metric, spec.case_metric]):
            fall = _fall_of_domain(metric, result, domain, margin)
            fall = fall or _fall_from_best(metric, domain.scores, ancestors, margin, bool(result.before))
            reasons += [fall] if fall else []
    reasons += _falls_of_labels(spec.metric, result, watched, max(margin, _LABEL_MARGIN))
    reasons += result.objections(margin)
    for floor in result.audit.floors:
        reasons += _below_floor(spec.metric, floor, result.after)
    for case in cases:
        if (spec.case_metric.points(result.after([case], "")) or 0) <= _PERFECT:
            reasons.append(f"it fails the must-pass case {case.id}")
    return Verdict(passed=result.audit.is_conclusive and not reasons, reasons=reasons)


def _fall_of_domain(
    metric: Metric, result: TrainingResult[Any], domain: Watched, margin: float
) -> str | None:
    name, rows, scores = domain.scores.name, domain.rows, domain.scores
    if not result.before or len(rows) < MIN_ROWS_TO_SCORE:
        return None
    is_whole = len(rows) == scores.held_out
    then = metric.points(scores.before if is_whole else result.before(rows, name))
    now = metric.points(scores.after if is_whole else result.after(rows, name))
    if then is None or now is None or then - now <= margin:
        return None
    losses = _losses(metric, result, name, rows)
    if not is_beyond_noise(losses, _STANDARD_ERRORS):
        return None
    return (
        f"{metric.name} on {name!r} falls from {metric.format(then)} to {metric.format(now)}, and "
        f"{sum(loss > 0 for loss in losses)} of {len(rows)} earlier rows get worse: check whether the new "
        "rows contradict them, or take their texts for a new label"
    )


def _falls_of_labels(
    metric: Metric, result: TrainingResult[Any], watched: Sequence[Watched], margin: float
) -> Iterator[str]:
    """A mean over thirty labels would hide the loss of two."""
    by_label: dict[str, dict[int, float]] = defaultdict(dict)
    for scores, rows in watched:
        labelled = [(row, row.example.label) for row in rows if row.example.label and result.before]
        losses = _losses(metric, result, scores.name, [row for row, _ in labelled])
        for (row, label), loss in zip(labelled, losses, strict=True):
            by_label[label][row.id] = loss
    for label, by_row in by_label.items():
        losses = list(by_row.values())
        if sum(losses) > margin * len(losses) and is_beyond_noise(losses, _LABEL_STANDARD_ERRORS):
            yield (
                f"{sum(loss > 0 for loss in losses)} of {len(losses)} earlier rows of the label "
                f"{excerpt(label)} no longer get it: check whether the new rows give such texts another label"
            )


def _losses(metric: Metric, result: TrainingResult[Any], name: str, rows: Rows) -> list[float]:
    """Gives the points that each row has lost since the parent."""

    def points(scorer: Scorer[Any] | None, row: Row[Any]) -> float:
        return metric.points(scorer([row], name) if scorer else None) or 0

    return [points(result.before, row) - points(result.after, row) for row in rows]


def is_beyond_noise(losses: Sequence[float], standard_errors: float) -> bool:
    """A paired test, in which only the rows that changed count. For right or wrong, it is McNemar's."""
    return sum(losses) > standard_errors * math.hypot(*losses)


def _fall_from_best(
    metric: Metric, scores: TaskScores, ancestors: Sequence[Report], margin: float, is_paired: bool
) -> str | None:
    """Compares with earlier reports, so that small falls can't add up. Their rows can't be paired."""
    now = metric.points(scores.after)
    if now is None or (scores.trained and is_paired):  # new rows make it another test
        return None
    past = ((metric.points(one.after), one.held_out) for one in _past_scores(scores.name, ancestors))
    for then, rows in sorted(((points, rows) for points, rows in past if points is not None), reverse=True):
        noise = _STANDARD_ERRORS * math.hypot(_error(now, scores.held_out), _error(then, rows))
        if then - now > max(margin, noise):
            return (
                f"{metric.name} on {scores.name!r} is {metric.format(now)}, against its best of "
                f"{metric.format(then)}: check what has been uploaded, taught or deleted since"
            )
    return None


def _past_scores(name: str, ancestors: Sequence[Report]) -> Iterator[TaskScores]:
    """Goes back to the last version that trained on the domain or was rejected.

    An operator who promoted a rejected version has accepted its scores.
    """
    for report in ancestors:
        earlier = next((task for task in report.tasks if task.name == name), None)
        if earlier is None:
            return
        yield earlier
        if earlier.trained or (report.gate and report.gate.reasons):
            return


def _below_floor(metric: Metric, floor: Floor, scorer: Scorer[Any]) -> Iterator[str]:
    if len(floor.rows) < _MIN_ROWS_FOR_FLOOR:
        return
    points = metric.points(scorer(floor.rows, floor.domain)) or 0
    if points <= floor.points:
        yield (
            f"{metric.name} on {len(floor.rows)} new rows of {floor.domain!r} is {metric.format(points)}, "
            f"no better than {floor.wording} {metric.format(floor.points)}: check the rows and the options"
        )


def _error(points: float, rows: int) -> float:
    """Gives the largest standard error that a mean of values from 0 to 100 can have."""
    return math.sqrt(max(points * (100 - points), 0) / rows)
