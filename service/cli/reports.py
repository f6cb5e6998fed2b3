"""How commands show a task's outcome and its scores."""

import shlex
from typing import TYPE_CHECKING

from everlearn.core.errors import excerpt
from service.cli.display import inert, print_table
from service.cli.kinds import COMMANDS

if TYPE_CHECKING:
    from everlearn.core.reports import Report, TaskScores
    from everlearn.core.wire.tasks import Task

_SUSPECTS_SHOWN = 15
_SCORE_TITLES = {name: title for spec in COMMANDS.values() for name, title in spec.score_titles.items()}
_FRACTIONS = {name for spec in COMMANDS.values() for name in spec.fractions}


def status_of(task: "Task") -> str:
    """Gives a task's status, and what has become of it if it is published but out of use."""
    return task.status if task.standing in (None, "in use") else f"{task.status}, then {task.standing}"


def print_outcome(task: "Task") -> None:
    """Prints a task's status and, if it made a version, its report."""
    heading = f"Task {task.id} ({task.name}): {task.status}"
    if task.report is None or task.status in ("running", "failed"):
        print(f"{heading}: {inert(task.error)}" if task.error else heading)
        return
    print(f"{heading} as version {task.version} of {task.model}, in {task.report.seconds:.0f} s")
    if task.standing not in (None, "in use"):
        print(f"It has since been {task.standing}.")
    _print_report(task.report)
    if task.status != "published":
        print(f"To make it live: everlearn promote {shlex.quote(task.model)} {task.version}")


def _print_report(report: "Report") -> None:
    names = list(dict.fromkeys(name for task in report.tasks for name in task.after or ()))
    if names:
        rows = ([task.name, task.held_out, *(_change(task, name) for name in names)] for task in report.tasks)
        print_table(["task", "rows", *(_SCORE_TITLES.get(name, name) for name in names)], rows)
    has_sources = "passages" in report.training
    if has_sources:
        counts = (report.training[name] for name in ("passages", "documents", "faq_entries"))
        print("In use: {} passages of {} documents, and {} FAQ entries.".format(*counts))
    elif any(task.after is None for task in report.tasks):
        print("A very small task has no scores.")
    for note in report.notes:
        print(f"note: {inert(note)}")
    for one, other in report.twin_labels:
        print(f"twins: {inert(one)} and {inert(other)} may be one label")
    _print_suspects(report)
    for reason in report.gate.reasons if report.gate else ():
        print(f"gate: {inert(reason)}")
    if report.gate and report.gate.outcome == "not judged":
        few = "The rows are too few to tell sound ones from bad ones, so try some yourself"
        print(
            "gate: not judged.",
            "It can't tell if a source is right, so ask some questions" if has_sources else few,
        )


def _print_suspects(report: "Report") -> None:
    for one in report.suspects[:_SUSPECTS_SHOWN]:
        place = f"line {one.line}" if one.line else f"row {one.row}" if one.row else f"example {one.id}"
        text = excerpt(one.example.get("text") or one.example.get("question", ""))
        label = f" as {excerpt(one.example['label'])}" if "label" in one.example else ""
        print(f"suspect: {place}, {text}{label}: {inert(one.reason)}")
    if (rest := len(report.suspects) - _SUSPECTS_SHOWN) > 0:
        print(f"suspect: {rest} more, on the task's page in the console and in its `report.suspects`")


def is_fraction(name: str) -> bool:
    """Tells whether a score runs from 0 to 1, and not to 100."""
    return name in _FRACTIONS


def format_score(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if is_fraction(name) else f"{value:.1f}"


def _change(task: "TaskScores", name: str) -> str:
    before = (task.before or {}).get(name)
    after = format_score(name, (task.after or {}).get(name))
    return after if before is None else f"{format_score(name, before)} → {after}"
