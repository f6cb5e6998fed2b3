"""A comparison of methods, and the table that it makes."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, Generic

from benchmarks.papers.ledger import Ledger, TrialT


@dataclass(frozen=True)
class Study(Generic[TrialT]):
    start: TrialT  # every method is a change to it, so it sets the backbone and the size
    compare: Callable[[Ledger[TrialT], TrialT], Any]
    show: Callable[[Any], str]

    def table(self, ledger: Ledger[TrialT]) -> str:
        return self.show(self.compare(ledger, self.start))


def spread(values: list[float], digits: int) -> str:
    return f"{fmean(values):.{digits}f}" + (f" ± {stdev(values):.{digits}f}" if len(values) > 1 else "")
