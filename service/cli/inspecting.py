"""`everlearn traffic` and `rows`: what a model has answered, and what it has learned from."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from service.cli.display import print_json, print_table, write_file
from service.cli.options import DEFAULT_URL, AsJson, Url, connect

commands = typer.Typer()

RowsFormat = Literal["csv", "jsonl", "rasa"]

_LABELS_SHOWN = 20
_ROWS_SECONDS = 900
_FORMATS: dict[str, RowsFormat] = {".csv": "csv", ".yml": "rasa", ".yaml": "rasa"}


@commands.command()
def traffic(
    model: str,
    hours: Annotated[int, typer.Option(help="How far back, up to 720.")] = 24,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Count the outcomes and the labels of a model's live replies, by version."""
    found = connect(url).traffic(model, hours)
    if as_json:
        print_json(found)
        return
    if not found.versions:
        print(f"No live reply since {found.since:%Y-%m-%d %H:%M} UTC.")
        return
    outcomes = list(dict.fromkeys(name for one in found.versions for name in one.outcomes))
    counts = (
        [one.version, f"{one.replies:,}", *(_of(one.outcomes.get(name, 0), one.replies) for name in outcomes)]
        for one in found.versions
    )
    print_table(["version", "replies", *outcomes], counts)
    labels = [
        [one.version, label, _of(count, one.replies)]
        for one in found.versions
        for label, count in list(one.labels.items())[:_LABELS_SHOWN]
    ]
    if labels:
        print_table(["version", "commonest labels", "replies"], labels)


@commands.command()
def rows(
    model: str,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="The file. By default they are printed."),
    ] = None,
    form: Annotated[
        RowsFormat | None, typer.Option("--format", help="By default that of the file's name, or jsonl.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="Only the rows of this task.")] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Write a model's rows in use as a file that uploads again to the same rows."""
    form = form or _FORMATS.get(output.suffix.lower() if output else "", "jsonl")
    content = connect(url, _ROWS_SECONDS).rows(model, form, task=task)
    if output:
        write_file(output, content)
    else:
        sys.stdout.buffer.write(content)


def _of(count: int, total: int) -> str:
    return f"{count:,} ({100 * count / total:.1f}%)"
