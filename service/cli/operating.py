"""Commands that look at tasks and models, and choose what is live."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from everlearn.core.errors import InvalidInput
from service.cli.display import describe_rows, print_json, print_table
from service.cli.options import DEFAULT_URL, AsJson, ModelName, Url, connect
from service.cli.reports import format_score, print_outcome, status_of

if TYPE_CHECKING:
    from everlearn.core.wire.models import Model, Version

commands = typer.Typer()


@commands.command()
def tasks(
    task_id: Annotated[int | None, typer.Argument(metavar="[ID]", help="Show this task's report.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel the task.")] = False,
    model: ModelName = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of the newest tasks to list.")] = 50,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the tasks, or show or cancel one."""
    if task_id is not None:
        task = connect(url).cancel(task_id) if cancel else connect(url).task(task_id)
        if not as_json:
            print(describe_rows(task.rows))
        (print_json if as_json else print_outcome)(task)
        return
    if cancel:
        raise InvalidInput("--cancel needs a task's id")
    found = list(islice(connect(url).tasks(model), limit))
    if as_json:
        print_json(found)
    elif not found:
        print("There are no tasks yet. Start one with `everlearn learn FILE`.")
    else:
        rows = ([t.id, t.name, t.model, status_of(t), t.version, t.rows.accepted, t.error] for t in found)
        print_table(["id", "name", "model", "status", "version", "rows", "error"], rows)


@commands.command()
def models(
    name: Annotated[str | None, typer.Argument(help="Show this model's versions and their scores.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's versions."""
    found: list[Any] = list(connect(url).versions(name) if name else connect(url).models())
    if as_json:
        print_json(found)
    elif not found:
        print("Nothing is trained yet. Start with `everlearn learn FILE`.")
    elif name:
        _print_versions(found)
    else:
        rows = ([one.name, one.kind, one.live_version, ", ".join(one.domains), one.error] for one in found)
        print_table(["name", "kind", "live version", "domains", "error"], rows)


@commands.command()
def domains(model: str, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List the live version's domains, with their rows and labels counted."""
    found = connect(url).domains(model)
    if as_json:
        print_json(found)
    else:
        print_table(["domain", "rows", "labels"], ([one.name, one.rows, len(one.labels)] for one in found))


@commands.command()
def rollback(model: str, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Make the live version's parent live."""
    _print_live(connect(url).rollback(model), as_json)


@commands.command()
def promote(
    model: str,
    version: int,
    force: Annotated[
        bool, typer.Option("--force", help="Even if that drops a later task, or restores a rolled-back one.")
    ] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Make a version live."""
    _print_live(connect(url).promote(model, version, force=force), as_json)


def _print_live(model: "Model", as_json: bool) -> None:
    if as_json:
        print_json(model)
    else:
        print(model.error or f"Version {model.live_version} of {model.name} is live.")
    if model.error:
        raise typer.Exit(1)


def _print_versions(versions: list["Version"]) -> None:
    """Prints each task's main score in each version, so that forgetting shows down a column."""
    tasks = [task for version in versions for task in version.report.tasks]
    names = list(dict.fromkeys(task.name for task in tasks))
    main = next((score for task in tasks for score in task.after or ()), "score")
    rows = []
    for version in versions:
        cells = {task.name: format_score(main, (task.after or {}).get(main)) for task in version.report.tasks}
        number = f"{version.version} (live)" if version.live else version.version
        rows.append([number, version.parent, *map(cells.get, names)])
    print_table(["version", "parent", *(f"{name} {main}" for name in names)], rows)
