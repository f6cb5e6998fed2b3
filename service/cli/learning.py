"""Commands that start a task, and follow it to its end."""

import json
from os.path import commonpath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from everlearn.core.errors import EverlearnError, InvalidInput
from service.cli.display import describe_preview, describe_rows, inert, print_json, progress_bar
from service.cli.local import ColumnNames, KindName
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect
from service.cli.reports import print_outcome

if TYPE_CHECKING:
    from everlearn.core.wire.tasks import Task
    from service.cli.client import CommandClient

commands = typer.Typer()

Options = Annotated[
    list[str] | None, typer.Option("--option", "-o", metavar="NAME=VALUE", help="A training option.")
]
Wait = Annotated[bool, typer.Option(help="Follow the task to its end.")]
Stage = Annotated[bool, typer.Option("--stage", help="Have the version wait for `everlearn promote`.")]


@commands.command()
def learn(
    files: Annotated[
        list[Path], typer.Argument(exists=True, help="Each file, or folder of documents, becomes a task.")
    ],
    name: Annotated[str | None, typer.Option(help="The task's name, if not the file's.")] = None,
    model: ModelName = None,
    kind: KindName = None,
    columns: ColumnNames = None,
    encoding: EncodingName = None,
    replace: Annotated[bool, typer.Option("--replace", help="Retire the earlier rows of this name.")] = False,
    split: Annotated[bool, typer.Option("--split", help="Make a task of each domain in a file.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what it would store and drop.")
    ] = False,
    option: Options = None,
    stage: Stage = False,
    wait: Wait = True,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Upload examples, follow the training, and print the report."""
    from everlearn.ingest.upload import task_name_for

    if split and replace:
        _check_split_replacement(files, dry_run)
    client = connect(url)
    shared = {"model": model, "kind": kind, "columns": columns, "encoding": encoding}
    options = {"options": _parse_options(option), "stage": stage or None}
    names_sent = set()
    for file in files:
        task_name = name or (file.resolve().name if file.is_dir() else task_name_for(file.name))
        # A second file of one name must not replace the first.
        mode = "replace" if replace and task_name not in names_sent else "add"
        names_sent.add(task_name)
        try:
            if dry_run:
                preview = client.check(file, task_name, replace=mode == "replace", **shared)
                print_json(preview) if as_json else print(f"{file}: {describe_preview(preview)}")
                continue
            fields = shared | options | {"name": task_name, "mode": mode}
            queued = client.upload(file, fields, split, _distinct_path(file, files))
        except EverlearnError as error:
            raise EverlearnError(f"{file}: {error}") from None
        if not as_json:
            for task in queued:
                source = f"{file}, {inert(task.name)}" if split else file
                print(f"{source}: {describe_rows(task.rows)}", flush=True)
        report_each(client, queued, wait, as_json)


def _check_split_replacement(files: list[Path], dry_run: bool) -> None:
    if len(files) > 1:
        raise InvalidInput(
            "--split with --replace takes one file, or a later one could replace an earlier one"
        )
    if dry_run:
        raise InvalidInput(
            "--dry-run can't say what --split with --replace would drop; check each domain's rows with --name"
        )


def _distinct_path(file: Path, files: list[Path]) -> str:
    """Adds the folders that tell files of one name apart, or one would pass for the other's new edition."""
    namesakes = {one.absolute() for one in files if one.name == file.name and one.is_file()}
    if len(namesakes) < 2 or not file.is_file():
        return ""
    return file.absolute().relative_to(Path(commonpath(namesakes)).parent).as_posix()


@commands.command()
def retrain(
    model: str,
    option: Options = None,
    stage: Stage = False,
    purge: Annotated[bool, typer.Option("--purge", help="Then prune all older versions.")] = False,
    wait: Wait = True,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Train a model afresh on all its rows in use."""
    client = connect(url)
    fields = {"options": _parse_options(option), "stage": stage or None}
    task = client.retrain(model, fields | ({"purge": True} if purge else {}))
    report_each(client, [task], wait, as_json)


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


def report_each(client: "CommandClient", queued: list["Task"], wait: bool, as_json: bool) -> None:
    statuses = set()
    for place, task in enumerate(queued):
        try:
            task = _follow(client, task) if wait else task
        except KeyboardInterrupt:
            for left in queued[place:]:
                typer.echo(
                    f"Task {left.id} goes on. To stop it: everlearn tasks {left.id} --cancel", err=True
                )
            raise
        (print_json if as_json else print_outcome)(task)
        statuses.add(task.status)
    if wait and not statuses <= {"published", "staged"}:
        raise typer.Exit(1)


def _follow(client: "CommandClient", task: "Task") -> "Task":
    """Shows a progress bar until the task ends, in success or not."""
    from everlearn.client.learning import TaskFailed

    def show(latest: "Task") -> None:
        progress = latest.progress
        epoch = f", epoch {progress.epoch}" if progress.epoch else ""
        loss = f", loss {progress.loss:.3f}" if progress.loss else ""
        update(f"{progress.stage}{epoch}{loss}", progress.fraction)

    with progress_bar() as update:
        try:
            return client.wait(task, on_progress=show)
        except TaskFailed as failure:
            return failure.task
