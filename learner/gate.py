"""Decides whether a trained version may go live."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from everlearn.core.examples import Row
from everlearn.core.reports import Report, Scores, TaskScores, Verdict
from learner.spec import LearnerSpec, Metric
from learner.training import Domain, Scorer

_STANDARD_ERRORS = 2.0
_MIN_ROWS_FOR_BASELINE = 20
_PERFECT = 99.9


def judge(
    spec: LearnerSpec,
    scored: Sequence[tuple[Domain[Any], TaskScores]],
    ancestors: Sequence[Report],
    cases: Sequence[Row[Any]],
    scorer: Scorer[Any],
    margin: float,
) -> Verdict:
    """Passes a version that has not regressed, beats the baseline, and gets every must-pass case right.

    `ancestors` runs from the parent back.
    """
    reasons: list[str] = []
    # A domain that the parent never learned can't regress.
    learned = {task.name for task in ancestors[0].tasks} if ancestors else set()
    for domain, scores in scored:
        if domain.name in learned:
            past = [] if domain.new else _past_scores(scores, ancestors)
            for metric in dict.fromkeys([spec.metric, spec.case_metric]):
                reasons += _regression(metric, scores, past, margin)
        reasons += _below_baseline(spec, domain, scores, scorer)
        reasons += spec.check_rows(domain)
    for case in cases:
        points = spec.case_metric.points(scorer([case], "")) or 0
        if points <= _PERFECT:
            reasons.append(f"it fails the must-pass case {case.id}")
    return Verdict(passed=not reasons, reasons=reasons)


def _regression(
    metric: Metric, scores: TaskScores, past: list[Scores | None], margin: float
) -> Iterator[str]:
    """Gives a reason if the score fell by more than both the margin and the noise."""
    now = metric.points(scores.after)
    best = max((points for points in map(metric.points, past) if points is not None), default=None)
    for whose, then in (("its parent's", metric.points(scores.before)), ("its best of", best)):
        if now is None or then is None:
            continue
        noise = _STANDARD_ERRORS * math.hypot(_error(now, scores.held_out), _error(then, scores.held_out))
        if then - now > max(margin, noise):
            yield (
                f"{metric.name} on {scores.name!r} is {metric.format(now)}, against {whose} "
                f"{metric.format(then)}: {then - now:.1f} points worse. The margin is {margin:g}, and "
                f"the noise of {scores.held_out} rows is {noise:.1f}"
            )
            return


def _past_scores(scores: TaskScores, ancestors: Sequence[Report]) -> list[Scores | None]:
    """Collects scores on the same rows, back to the last version that trained on them or failed the gate.

    An operator who promoted a failed version has accepted its scores.
    """
    past = []
    for report in ancestors:
        earlier = next((task for task in report.tasks if task.name == scores.name), None)
        if earlier is None or earlier.held_out != scores.held_out:
            break
        past.append(earlier.after)
        if earlier.trained or (report.gate and not report.gate.passed):
            break
    return past


def _below_baseline(
    spec: LearnerSpec, domain: Domain[Any], scores: TaskScores, scorer: Scorer[Any]
) -> Iterator[str]:
    """Gives a reason if nothing was learned. Only new rows count, or good old ones would hide bad ones."""
    metric, baseline = spec.metric, spec.baseline(domain)
    rows = sum(map(len, baseline.groups))
    if rows < _MIN_ROWS_FOR_BASELINE:
        return
    by_group = (
        scores.after if group == domain.held_out else scorer(group, domain.name) for group in baseline.groups
    )
    points = fmean(metric.points(group_scores) or 0 for group_scores in by_group)
    errors = [_error(baseline.points, len(group)) for group in baseline.groups] if baseline.is_random else []
    noise = _STANDARD_ERRORS * math.hypot(*errors) / len(baseline.groups)
    has_enough_rows = noise < (100 - baseline.points) / 2
    if has_enough_rows and points <= baseline.points + noise:
        yield (
            f"{baseline.score_name} on the new rows of {domain.name!r} is {metric.format(points)}, which on "
            f"{rows} rows is no better than {baseline.wording} {metric.format(baseline.points)}"
        )


def _error(points: float, rows: int) -> float:
    """Gives the largest standard error that a mean of values from 0 to 100 can have."""
    return math.sqrt(max(points * (100 - points), 0) / rows)
