"""The bounds on scores that make `everlearn evaluate` a step of CI."""

import math
from typing import TYPE_CHECKING, NamedTuple

from everlearn.core.errors import InvalidInput, excerpt, unknown
from service.cli.reports import is_fraction

if TYPE_CHECKING:
    from everlearn.core.wire.evaluations import Results


class Threshold(NamedTuple):
    """The least or the most that a score may be."""

    score: str  # empty for the main score
    bound: float
    is_least: bool


def parse_thresholds(under: list[str], over: list[str]) -> list[Threshold]:
    return [_parsed(written, True) for written in under] + [_parsed(written, False) for written in over]


def unmet(thresholds: list[Threshold], results: "Results", if_worse: bool) -> list[str]:
    """Says why the evaluation fails. A score that it lacks fails too, or a misspelt one would always pass."""
    reasons = []
    for name, bound, is_least in thresholds:
        name = name or results.main_score
        if name not in results.scores:
            reasons.append(unknown("score", name, results.scores))
        elif (score := results.scores[name]) is None:
            reasons.append(f"these rows give no {name}")
        elif round(score, 9) < bound if is_least else round(score, 9) > bound:
            reasons.append(f"{name} is {score:.6g}, which is {'under' if is_least else 'over'} {bound:g}")
    if if_worse and results.comparison and results.comparison.verdict == "worse":
        reasons.append(f"it broke {results.comparison.broken} rows and mended {results.comparison.mended}")
    return reasons


def _parsed(written: str, is_least: bool) -> Threshold:
    name, _, number = (part.strip() for part in written.rpartition("="))
    try:
        bound = float(number.removesuffix("%"))
    except ValueError:
        bound = math.nan
    if not math.isfinite(bound) or not (name or is_least):
        form = "--fail-under takes NUMBER or" if is_least else "--fail-over takes"
        raise InvalidInput(f"{form} SCORE=NUMBER, not {excerpt(written)}")
    # Whoever asks for at least 0.9 or 1.0 means 90% or 100%. Taken as it stands, it would pass any model.
    is_share = is_least and bound <= 1 and not number.endswith("%") and not is_fraction(name)
    return Threshold(name, round(100 * bound, 9) if is_share else bound, is_least)
