"""Writes docs/results.md and its plots from the files in benchmarks/results/."""

from benchmarks.papers.plots import plot_forgetting, plot_weight_change
from benchmarks.report.page import PAGE, render
from benchmarks.report.results import read_study


def main() -> None:
    PAGE.write_text(render(), encoding="utf-8")
    plot_forgetting(read_study("domains").table, PAGE.parent / "images" / "forgetting.png")
    plot_weight_change(read_study("baselines").table, PAGE.parent / "images" / "weight-change.png")


if __name__ == "__main__":
    main()
