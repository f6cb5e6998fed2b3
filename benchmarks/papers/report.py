"""Rewrites the tables and plots of docs/papers.md from the finished trials."""

import re
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.papers.arper import studies as arper
from benchmarks.papers.ledger import Ledger, NotRunYet, Result
from benchmarks.papers.mbpa import studies as mbpa
from benchmarks.running import markdown_table

PAGE = Path(__file__).parents[2] / "docs" / "papers.md"

_BLOCK = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_FOR_CHOOSING = ("candidates", "small")
_OMEGAS = [("all", "ser", 1), ("all", "bleu", 3), ("first", "ser", 1), ("first", "bleu", 3)]


def rewritten(page: str) -> str:
    """Each `<!-- STUDY -->` is followed by that study's table, up to `<!-- end -->`."""
    return _BLOCK.sub(lambda block: f"{block[1]}{_table_of(block[2])}\n{block[3]}", page)


def _table_of(study: str) -> str:
    if study in arper.STUDIES:
        return _generation(
            arper.STUDIES[study](Ledger("arper")), "valid" if study in _FOR_CHOOSING else "test"
        )
    scores = mbpa.STUDIES[study](Ledger("mbpa"))
    title = "F1" if study in ("qa", "reader") else "Accuracy %"
    return markdown_table(["Method", title], [[name, _spread(each, 1)] for name, each in scores.items()])


def _generation(table: arper.Table, split: str) -> str:
    def cells(results: list[Result]) -> list[str]:
        epochs = (step["cpu_seconds_an_epoch"] for result in results for step in result["steps"][1:])
        return [
            *(
                _spread([arper.omega(result, split, tasks, score) for result in results], digits)
                for tasks, score, digits in _OMEGAS
            ),
            f"{fmean(epochs):.1f}",
        ]

    titles = ["Method", "Ω_all SER %", "Ω_all BLEU", "Ω_first SER %", "Ω_first BLEU", "CPU seconds an epoch"]
    return markdown_table(titles, [[name, *cells(results)] for name, results in table.items()])


def _spread(values: list[float], digits: int) -> str:
    return f"{fmean(values):.{digits}f}" + (f" ± {stdev(values):.{digits}f}" if len(values) > 1 else "")


def main() -> None:
    from benchmarks.papers.plots import plot_forgetting, plot_weight_change

    page = PAGE.read_text(encoding="utf-8")
    plots = {
        "images/forgetting.png": (plot_forgetting, arper.domains),
        "images/weight-change.png": (plot_weight_change, arper.baselines),
    }
    try:
        PAGE.write_text(rewritten(page), encoding="utf-8")
        for image, (plot, study) in plots.items():
            if image in page:
                plot(study(Ledger("arper")), PAGE.parent / image)
    except NotRunYet as trial:
        raise SystemExit(f"this trial has not been run: {trial}") from None


if __name__ == "__main__":
    main()
