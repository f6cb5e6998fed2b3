"""Commands that start a task and see it through."""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from everlearn.core.errors import EverlearnError, InvalidInput, Unavailable
from service.cli.display import describe_rows, inert, print_json, print_outcome
from service.cli.local import ColumnNames, KindName
from service.cli.remote import DEFAULT_URL, AsJson, ModelName, Remote, Url, model_path

commands = typer.Typer()

Options = Annotated[
    list[str] | None, typer.Option("--option", "-o", metavar="NAME=VALUE", help="A training option.")
]
Wait = Annotated[bool, typer.Option(help="Follow the task to its end.")]

Stage = Annotated[bool, typer.Option("--stage", help="Have the version wait for `everlearn promote`.")]

_UNFINISHED = ("queued", "running")
_RECONNECT_SECONDS = 60


@commands.command()
def learn(
    files: Annotated[
        list[Path], typer.Argument(exists=True, dir_okay=False, help="Each becomes a task, in turn.")
    ],
    name: Annotated[str | None, typer.Option(help="The task's name, if not the file's.")] = None,
    model: ModelName = None,
    kind: KindName = None,
    columns: ColumnNames = None,
    replace: Annotated[bool, typer.Option("--replace", help="Retire the earlier rows of this name.")] = False,
    split: Annotated[bool, typer.Option("--split", help="Make a task of each domain in a file.")] = False,
    option: Options = None,
    stage: Stage = False,
    wait: Wait = True,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Upload examples, follow the training, and print the report."""
    from everlearn.ingest.upload import task_name_for

    if split and replace and len(files) > 1:
        raise InvalidInput(
            "--split with --replace takes one file, or a later one could replace an earlier one"
        )
    remote, names_sent = Remote(url), set()
    path = "/tasks/split" if split else "/tasks"
    for file in files:
        task_name = name or task_name_for(file.name)
        fields = {
            "name": task_name,
            "model": model or "",
            "kind": kind or "",
            "columns": columns or "",
            # A second file of one name must not replace the first.
            "mode": "replace" if replace and task_name not in names_sent else "add",
            "stage": "true" * stage,
            "options": json.dumps(_parse_options(option)),
        }
        names_sent.add(task_name)
        try:
            with file.open("rb") as content:
                reply = remote.call("POST", path, data=fields, files={"file": (file.name, content)})
        except EverlearnError as error:
            raise EverlearnError(f"{file}: {error}") from None
        queued = reply["items"] if split else [reply]
        for task in () if as_json else queued:
            source = f"{file}, {inert(task['name'])}" if split else file
            print(f"{source}: {describe_rows(task['rows'])}", flush=True)
        _see_through(remote, queued, wait, as_json)


@commands.command()
def retrain(
    model: str,
    option: Options = None,
    stage: Stage = False,
    wait: Wait = True,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Train a model afresh on all its rows in use."""
    remote = Remote(url)
    task = remote.call(
        "POST",
        f"{model_path(model)}/retrain",
        json={"options": _parse_options(option), "stage": stage or None},
    )
    _see_through(remote, [task], wait, as_json)


def _parse_options(assignments: list[str] | None) -> dict[str, Any]:
    options = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InvalidInput(f"--option takes NAME=VALUE, not {assignment!r}")
        try:
            options[name] = json.loads(value)
        except ValueError:
            options[name] = value
    return options


def _see_through(remote: Remote, queued: list[dict[str, Any]], wait: bool, as_json: bool) -> None:
    statuses = set()
    for place, task in enumerate(queued):
        try:
            task = _follow(remote, task) if wait else task
        except KeyboardInterrupt:
            for number in (left["id"] for left in queued[place:]):
                typer.echo(f"Task {number} goes on. To stop it: everlearn tasks {number} --cancel", err=True)
            raise
        (print_json if as_json else print_outcome)(task)
        statuses.add(task["status"])
    if wait and not statuses <= {"published", "staged"}:
        raise typer.Exit(1)


def _follow(remote: Remote, task: dict[str, Any]) -> dict[str, Any]:
    """Shows a progress bar until the task ends, and outlasts a restart of the server."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = [TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()]
    console, path = Console(stderr=True), f"/tasks/{task['id']}/events"
    lost_at: float | None = None
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task("queued", total=1.0)
        while task["status"] in _UNFINISHED:
            try:
                for task in remote.events(path):
                    lost_at = None
                    bar.update(
                        line, description=_describe(task["progress"]), completed=task["progress"]["fraction"]
                    )
            except Unavailable:
                lost_at = lost_at or time.monotonic()
                if time.monotonic() - lost_at > _RECONNECT_SECONDS:
                    raise
                time.sleep(1)
    return task


def _describe(progress: dict[str, Any]) -> str:
    epoch = f", epoch {progress['epoch']}" if progress["epoch"] else ""
    loss = f", loss {progress['loss']:.3f}" if progress["loss"] else ""
    return f"{progress['stage']}{epoch}{loss}"
