"""Rewrites the tables and plots of docs/papers.md from the finished trials."""

import re
from pathlib import Path

from benchmarks.papers.arper import studies as arper
from benchmarks.papers.ledger import Ledger, NotRunYet
from benchmarks.papers.studies import STUDIES

PAGE = Path(__file__).parents[2] / "docs" / "papers.md"

_BLOCK = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def rewritten(page: str) -> str:
    """Each `<!-- STUDY -->` is followed by that study's table, up to `<!-- end -->`."""
    return _BLOCK.sub(lambda block: f"{block[1]}{_table_of(block[2])}\n{block[3]}", page)


def _table_of(name: str) -> str:
    study, ledger = STUDIES[name]
    return study.table(Ledger(ledger))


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
                plot(study(Ledger("arper"), arper.FIRST), PAGE.parent / image)
    except NotRunYet as trial:
        raise SystemExit(f"this trial has not been run: {trial}") from None


if __name__ == "__main__":
    main()
