"""How commands show tasks, reports and tables. Users' text is never read as markup."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from everlearn.core.reports import Preview, Report, RowCounts, TaskScores
    from everlearn.core.wire.inference import Neighbour
    from everlearn.core.wire.tasks import Task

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
    print(json.dumps(value, ensure_ascii=False, default=lambda reply: reply.model_dump(mode="json")))


def inert(text: object) -> str:
    """Blanks the control characters of a text, which could command a terminal."""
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
    """Gives an example's text or question, and its label or answer."""
    outcome = example.get("label") or next(iter(example.get("answers", {}).get("text", [])), "")
    return [(example.get("text") or example["question"])[:_SHOWN_CHARS], outcome[:_SHOWN_CHARS]]


def print_neighbours(neighbours: "list[Neighbour] | None") -> None:
    if neighbours:
        titles = ["id", "distance"]
        if neighbours[0].example:  # an inference key is shown no examples
            titles += ["text", "label or answer"]
        rows = (
            [near.id, f"{near.distance:.3f}", *(example_cells(near.example) if near.example else ())]
            for near in neighbours
        )
        print_table(titles, rows)


def describe_rows(rows: "RowCounts") -> str:
    lines = [f"{rows.accepted} rows accepted, {rows.duplicates} duplicates, {rows.skipped} skipped"]
    lines += [f"  {inert(problem)}" for problem in rows.problems[:_PROBLEMS_SHOWN]]
    if rows.skipped > _PROBLEMS_SHOWN:
        lines.append(f"  and {rows.skipped - _PROBLEMS_SHOWN} more; --json lists more of them")
    return "\n".join(lines)


def describe_preview(preview: "Preview") -> str:
    lines = [f"{preview.kind}: {describe_rows(preview.rows)}", f"read as {inert(preview.format)}"]
    if preview.labels:
        lines.append(f"labels: {_describe_counts(preview.labels)}")
    if len(preview.domains) > 1:
        lines.append(f"domains: {_describe_counts(preview.domains)}")
    return "\n".join(lines)


def _describe_counts(counts: dict[str, int]) -> str:
    names = [f"{inert(name)[:_SHOWN_CHARS]} ({count})" for name, count in counts.items()]
    return ", ".join([*names[:_NAMES_SHOWN], "…"] if len(names) > _NAMES_SHOWN else names)


def print_outcome(task: "Task") -> None:
    """Prints a task's status and, if it made a version, its report."""
    heading = f"Task {task.id} ({task.name}): {task.status}"
    if task.report is None or task.status in ("running", "failed"):
        print(f"{heading}: {inert(task.error)}" if task.error else heading)
        return
    print(f"{heading} as version {task.version} of {task.model}, in {task.report.seconds:.0f} s")
    _print_report(task.report)
    if task.status != "published":
        print(f"To make it live: everlearn promote {shlex.quote(task.model)} {task.version}")


def _print_report(report: "Report") -> None:
    names = list(dict.fromkeys(name for task in report.tasks for name in task.after or ()))
    if names:
        rows = ([task.name, task.held_out, *(_change(task, name) for name in names)] for task in report.tasks)
        print_table(["task", "held out", *(_SCORE_TITLES.get(name, name) for name in names)], rows)
    if any(task.after is None for task in report.tasks):
        print("A task too small to hold rows out has no scores.")
    for note in report.notes:
        print(f"note: {inert(note)}")
    for reason in report.gate.reasons if report.gate else ():
        print(f"gate: {inert(reason)}")


def format_score(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if "bleu" in name else f"{value:.1f}"


def _change(task: "TaskScores", name: str) -> str:
    before = (task.before or {}).get(name)
    after = format_score(name, (task.after or {}).get(name))
    return after if before is None else f"{format_score(name, before)} → {after}"
