"""Adds up and formats the figures that the templates show."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from benchmarks.papers.ledger import Result


class Share(NamedTuple):
    """A count out of a total, which prints as `3 of 1,080`."""

    part: int
    whole: int

    @property
    def percent(self) -> float:
        return 100 * self.part / self.whole

    def __str__(self) -> str:
        return f"{self.part:,} of {self.whole:,}"


def number(value: float, digits: int = 0) -> str:
    """Rounds a number, and puts commas between its thousands."""
    return f"{value:,.{digits}f}"


def span(values: Iterable[float], digits: int = 0) -> str:
    """Gives the lowest and the highest value, or one value if they round alike."""
    ranked = sorted(values)
    low, high = number(ranked[0], digits), number(ranked[-1], digits)
    return low if low == high else f"{low} to {high}"


def verifier_errors(verifier: Result, *kinds: str) -> Share:
    """Adds up the wrong verdicts on these kinds of sentence, over all sets."""
    counts = [one[kind] for one in verifier["sets"].values() for kind in kinds]
    return Share(sum(wrong for wrong, _ in counts), sum(tried for _, tried in counts))


def rejected(sets: Iterable[Result], sound: bool = False, only: str = "") -> Share:
    """Counts the gate's rejections of spoiled or of sound uploads. `only` names one kind of upload."""
    cells = [
        cell
        for upload, cell in _gate_cells(sets)
        if upload.startswith("sound") == sound and only in ("", upload)
    ]
    return Share(sum(cell.get("rejected", 0) for cell in cells), sum(cell["tasks"] for cell in cells))


def suspects(one_set: Result, among: str) -> Share:
    """Counts the flipped rows that the gate listed, among all `flipped` rows or all `listed` ones."""
    cells = [cell for _, cell in _gate_cells([one_set]) if "flipped" in cell]
    return Share(sum(cell["found"] for cell in cells), sum(cell[among] for cell in cells))


def _gate_cells(sets: Iterable[Result]) -> Iterator[tuple[str, dict[str, int]]]:
    for uploads in sets:
        for upload, by_size in uploads.items():
            for cell in by_size.values():
                yield upload, cell
