"""Intervals and tests that hold for a few dozen rows too. Shares are percentages, and intervals are 95%."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

from everlearn.core.wire.evaluations import Interval

SIGNIFICANCE = 0.05
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


def share(count: int, total: int) -> float | None:
    return 100 * count / total if total else None


def share_interval(count: int, total: int) -> Interval | None:
    """Gives Wilson's score interval, which is not of zero width where all or none were right."""
    if not total:
        return None
    centre = count + _Z**2 / 2
    margin = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    return _percentages((centre - margin) / (total + _Z**2), (centre + margin) / (total + _Z**2))


def mean_interval(fractions: Sequence[float]) -> Interval:
    """Gives an interval for the mean of values from 0 to 1.

    Two more rows at each end widen it where the rows are few or alike, as in Agresti and Coull's for shares.
    """
    padded = [*fractions, 0, 0, 1, 1]
    mean, centre, margin = fmean(fractions), fmean(padded), _Z * stdev(padded) / math.sqrt(len(padded))
    return _percentages(min(centre - margin, mean), max(centre + margin, mean))


def mcnemar(mended: int, broken: int) -> float:
    """Gives the exact chance of a split at least as uneven, if a changed row were as likely to be either."""
    changed = mended + broken
    log_all = math.lgamma(changed + 1) - changed * math.log(2)
    tail = sum(
        math.exp(log_all - math.lgamma(count + 1) - math.lgamma(changed - count + 1))
        for count in range(min(mended, broken) + 1)
    )
    return min(2 * tail, 1.0)


def difference_interval(mended: int, broken: int, total: int) -> Interval:
    """Gives Bonett and Price's interval for the difference between two shares of the same rows."""
    gained, lost = (mended + 1) / (total + 2), (broken + 1) / (total + 2)
    margin = _Z * math.sqrt((gained + lost - (gained - lost) ** 2) / (total + 2))
    return _percentages(gained - lost - margin, gained - lost + margin, lowest=-1)


def _percentages(low: float, high: float, lowest: float = 0) -> Interval:
    return round(100 * max(low, lowest), 6), round(100 * min(high, 1), 6)
