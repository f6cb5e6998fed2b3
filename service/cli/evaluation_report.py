"""How commands show an evaluation's results. `--json` has the lists in full."""

from typing import TYPE_CHECKING, Any

from service.cli.display import inert, print_table
from service.cli.reports import format_score

if TYPE_CHECKING:
    from everlearn.core.wire.evaluations import ClassScores, Comparison, Interval, Results

_CLASSES_SHOWN = 25
_COMMONEST_SHOWN = 10
_THRESHOLDS_SHOWN = (0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CONCLUSIONS = {
    "better": "It is better, by more than noise",
    "worse": "It is worse, by more than noise",
    "unclear": "That may be noise",
}


def print_results(facts: dict[str, Any], results: "Results") -> None:
    subject = f"{inert(facts['model'])}, version {facts['version']}"
    kept = f" (evaluation {facts['id']})" if facts["id"] else ""
    failures = ", ".join(f"{count:,} {name}" for name, count in results.verdicts.items() if name != "right")
    print(
        f"{subject}{kept}: {results.rows:,} rows, {results.failing:,} failing{failures and f': {failures}'}"
    )
    if facts["known_rows"]:
        print(f"note: the model has stored the text of {facts['known_rows']:,} of them, which flatters it")
    if unused := [inert(one.name) for one in results.labels if not one.given][:_COMMONEST_SHOWN]:
        print(f"note: no reply had these labels, so the model may lack them: {', '.join(unused)}")
    _print_scores(results, facts["against"])
    if results.comparison:
        _print_comparison(results.comparison, facts["against"])
    _print_classes("label", results.labels)
    _print_classes("entity", results.entities)
    if confusions := results.confusions[:_COMMONEST_SHOWN]:
        print_table(
            ["expected", "given", "rows"], ([one.expected, one.given, one.count] for one in confusions)
        )
    if refusals := results.refusals[:_COMMONEST_SHOWN]:
        print_table(
            ["the verifier refused a candidate", "rows"], ([one.reason, one.count] for one in refusals)
        )
    points = [
        [f"{one.threshold:.2f}", f"{one.answered:.1f}", _with_interval(one.precision, one.precision_interval)]
        for one in results.curve
        if one.threshold in _THRESHOLDS_SHOWN
    ]
    if points:
        print_table(["hand over below", "answered %", "precision % (95% interval)"], points)


def _print_scores(results: "Results", against: int | None) -> None:
    titles = ["score", "value", "95% interval"]
    rows = [
        [name, format_score(name, score), _interval(results.intervals.get(name))]
        for name, score in results.scores.items()
    ]
    if results.comparison:
        titles.append(f"version {against}")
        rows = [[*row, format_score(row[0], results.comparison.scores.get(row[0]))] for row in rows]
    print_table(titles, rows)


def _print_comparison(comparison: "Comparison", against: int) -> None:
    low, high = comparison.interval
    chance = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    print(
        f"Against version {against}: {comparison.mended:,} mended, {comparison.broken:,} broken, "
        f"{comparison.difference:+.1f} points ({low:+.1f} to {high:+.1f}). "
        f"{_CONCLUSIONS.get(comparison.verdict, comparison.verdict)} ({chance})."
    )


def _print_classes(title: str, classes: list["ClassScores"]) -> None:
    rows = [
        [
            one.name,
            one.expected,
            _with_interval(one.precision, one.precision_interval),
            _with_interval(one.recall, one.recall_interval),
            f"{one.f1:.1f}",
        ]
        for one in classes[:_CLASSES_SHOWN]
    ]
    if rows:
        print_table([title, "expected", "precision %", "recall %", "F1"], rows)
    if len(classes) > _CLASSES_SHOWN:
        print(f"These are the {_CLASSES_SHOWN} weakest of {len(classes):,}; --json lists all.")


def _interval(interval: "Interval | None") -> str:
    return f"{interval[0]:.1f} to {interval[1]:.1f}" if interval else ""


def _with_interval(percentage: float | None, interval: "Interval | None") -> str:
    return "-" if percentage is None else f"{percentage:.1f} ({_interval(interval)})"
