"""Turns the replies of one or two versions into an evaluation's figures, and each row's outcome."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from everlearn.core.entries import Entry
from everlearn.core.wire.evaluations import RIGHT, Comparison, CurvePoint, EvaluatedRow, Outcome, Results
from service.evaluation.spec import Answered, EvaluationSpec, Json, Judgement
from service.evaluation.statistics import SIGNIFICANCE, difference_interval, mcnemar, share, share_interval

_CURVE_POINTS = 100


def judged(
    spec: EvaluationSpec,
    entries: Sequence[Entry],
    replies: Sequence[Sequence[Json]],
    options: Mapping[str, str],
) -> tuple[Results, list[EvaluatedRow]]:
    """Judges every row. `replies` has for each the evaluated version's reply, and then that of `against`."""
    examples = [json.loads(entry.content) for entry in entries]
    own, *others = (_judgement(spec, examples, of_one, options) for of_one in zip(*replies, strict=True))
    earlier = others[0].outcomes if others else [None] * len(entries)
    rows = [
        EvaluatedRow(
            row=entry.position or 0,
            line=entry.line,
            example=example,
            outcome=outcome,
            against=before,
            change=_change(before, outcome),
        )
        for entry, example, outcome, before in zip(entries, examples, own.outcomes, earlier, strict=True)
    ]
    verdicts = Counter(outcome.verdict for outcome in own.outcomes)
    results = Results(
        rows=len(rows),
        failing=len(rows) - verdicts[RIGHT],
        main_score=spec.main_score,
        scores=own.scores,
        intervals=own.intervals,
        verdicts=dict(verdicts.most_common()),
        curve=[] if own.answered is None else _curve(own.answered, len(rows)),
        comparison=_comparison(rows, others[0]) if others else None,
        **own.tables,
    )
    return results, rows


def _judgement(
    spec: EvaluationSpec, examples: Sequence[Json], replies: Sequence[Json], options: Mapping[str, str]
) -> Judgement:
    judgement = spec.judge(examples, replies, options)
    judgement.add_share(RIGHT, sum(one.verdict == RIGHT for one in judgement.outcomes), len(examples))
    return judgement


def _change(before: Outcome | None, after: Outcome) -> str | None:
    if before is None or (before.verdict == RIGHT) == (after.verdict == RIGHT):
        return None
    return "mended" if after.verdict == RIGHT else "broken"


def _comparison(rows: Sequence[EvaluatedRow], against: Judgement) -> Comparison:
    changes = Counter(row.change for row in rows)
    mended, broken = changes["mended"], changes["broken"]
    p_value = mcnemar(mended, broken)
    return Comparison(
        scores=against.scores,
        mended=mended,
        broken=broken,
        difference=100 * (mended - broken) / len(rows),
        interval=difference_interval(mended, broken, len(rows)),
        p_value=p_value,
        verdict="unclear" if p_value >= SIGNIFICANCE else "better" if mended > broken else "worse",
    )


def _curve(answered: Sequence[Answered], total: int) -> list[CurvePoint]:
    ranked = sorted(answered)
    right_below = list(accumulate((one.is_right for one in ranked), initial=0))
    points = []
    for threshold in (step / _CURVE_POINTS for step in range(_CURVE_POINTS)):
        below = bisect_left(ranked, threshold, key=lambda one: one.score)
        count, right = len(ranked) - below, right_below[-1] - right_below[below]
        points.append(
            CurvePoint(
                threshold=threshold,
                answered=100 * count / total,
                precision=share(right, count),
                precision_interval=share_interval(right, count),
            )
        )
    return points
