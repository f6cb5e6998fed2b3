"""How commands show tasks, reports and tables. Users' text is never read as markup."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

_SCORE_TITLES = {
    "ser": "SER %",
    "bleu": "BLEU",
    "served_bleu": "served BLEU",
    "plain": "plain %",
    "accuracy": "accuracy %",
    "unadapted_accuracy": "unadapted %",
    "f1": "F1",
    "unadapted_f1": "unadapted F1",
    "no_answer": "no answer %",
}
_PROBLEMS_SHOWN = 10
_NAMES_SHOWN = 20
_SHOWN_CHARS = 100


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


def inert(text: object) -> str:
    """Without the control characters that would command a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if text is None else str(text))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(title, overflow="fold") for title in titles), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(inert, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def example_cells(example: dict[str, Any]) -> list[str]:
    """An example's text or question, and its label or answer."""
    outcome = example.get("label") or next(iter(example.get("answers", {}).get("text", [])), "")
    return [(example.get("text") or example["question"])[:_SHOWN_CHARS], outcome[:_SHOWN_CHARS]]


def describe_rows(rows: dict[str, Any]) -> str:
    lines = [f"{rows['accepted']} rows accepted, {rows['duplicates']} duplicates, {rows['skipped']} skipped"]
    for problem in rows["problems"][:_PROBLEMS_SHOWN]:
        place = f"line {problem['line']}" if problem["line"] else f"row {problem['row']}"
        lines.append(f"  {place}: {inert(problem['reason'])}")
    if rows["skipped"] > _PROBLEMS_SHOWN:
        lines.append(f"  and {rows['skipped'] - _PROBLEMS_SHOWN} more; --json lists more of them")
    return "\n".join(lines)


def describe_preview(preview: dict[str, Any]) -> str:
    lines = [f"{preview['kind']}: {describe_rows(preview['rows'])}", f"read as {inert(preview['format'])}"]
    for title, least in (("labels", 1), ("domains", 2)):
        counts = [f"{inert(name)[:_SHOWN_CHARS]} ({count})" for name, count in preview[title].items()]
        if len(counts) >= least:
            lines.append(
                f"{title}: {', '.join(counts[:_NAMES_SHOWN])}" + ", …" * (len(counts) > _NAMES_SHOWN)
            )
    return "\n".join(lines)


def print_outcome(task: dict[str, Any]) -> None:
    title = f"Task {task['id']} ({task['name']})"
    if task["report"] is None or task["status"] in ("running", "failed"):
        print(f"{title}: {task['status']}" + (f": {inert(task['error'])}" if task["error"] else ""))
        return
    report = task["report"]
    version = f"version {task['version']} of {task['model']}"
    print(f"{title}: {task['status']} as {version}, in {report['seconds']:.0f} s")
    names = list(dict.fromkeys(name for scores in report["tasks"] for name in scores["after"] or ()))
    if names:
        print_table(
            ["task", "held out", *(_SCORE_TITLES.get(name, name) for name in names)],
            (
                [scores["name"], scores["held_out"], *(_change(scores, name) for name in names)]
                for scores in report["tasks"]
            ),
        )
    if any(scores["after"] is None for scores in report["tasks"]):
        print("A task too small to hold rows out has no scores.")
    for note in report["notes"]:
        print(f"note: {inert(note)}")
    for reason in (report["gate"] or {}).get("reasons", ()):
        print(f"gate: {inert(reason)}")
    if task["status"] != "published":
        model = shlex.quote(task["model"])
        print(f"To make it live: everlearn promote {model} {task['version']}")


def format_score(name: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if "bleu" in name else f"{value:.1f}"


def _change(scores: dict[str, Any], name: str) -> str:
    before, after = ((scores[side] or {}).get(name) for side in ("before", "after"))
    return (
        format_score(name, after)
        if before is None
        else f"{format_score(name, before)} → {format_score(name, after)}"
    )
