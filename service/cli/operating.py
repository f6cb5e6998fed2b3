"""Commands that look at tasks and models, and choose what is live."""

from itertools import islice
from typing import Annotated, Any

import typer

from everlearn.core.errors import InvalidInput
from service.cli.display import describe_rows, format_score, print_json, print_outcome, print_table
from service.cli.remote import DEFAULT_URL, AsJson, ModelName, Remote, Url, model_path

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
        task = Remote(url).call("DELETE" if cancel else "GET", f"/tasks/{task_id}")
        if not as_json:
            print(describe_rows(task["rows"]))
        (print_json if as_json else print_outcome)(task)
        return
    if cancel:
        raise InvalidInput("--cancel needs a task's id")
    found = list(islice(Remote(url).items("/tasks", model=model), limit))
    if as_json:
        print_json(found)
    elif not found:
        print("There are no tasks yet. Start one with `everlearn learn FILE`.")
    else:
        columns = ["id", "name", "model", "status", "version"]
        rows = (
            [*(task[name] for name in columns), task["rows"]["accepted"], task["error"]] for task in found
        )
        print_table([*columns, "rows", "error"], rows)


@commands.command()
def models(
    name: Annotated[str | None, typer.Argument(help="Show this model's versions and their scores.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's versions."""
    found = list(Remote(url).items(f"{model_path(name)}/versions" if name else "/models"))
    if as_json:
        print_json(found)
    elif not found:
        print("Nothing is trained yet. Start with `everlearn learn FILE`.")
    elif name:
        _print_versions(found)
    else:
        rows = (
            [model["name"], model["kind"], model["live_version"], ", ".join(model["domains"]), model["error"]]
            for model in found
        )
        print_table(["name", "kind", "live version", "domains", "error"], rows)


@commands.command()
def rollback(model: str, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Make the live version's parent live."""
    _print_live(Remote(url).call("POST", f"{model_path(model)}/rollback"), as_json)


@commands.command()
def promote(
    model: str,
    version: int,
    force: Annotated[bool, typer.Option("--force", help="Even if that drops a later task.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Make a version live."""
    path = f"{model_path(model)}/versions/{version}/promote"
    _print_live(Remote(url).call("POST", path, json={"force": force}), as_json)


def _print_live(model: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(model)
    else:
        print(model["error"] or f"Version {model['live_version']} of {model['name']} is live.")
    if model["error"]:
        raise typer.Exit(1)


def _print_versions(versions: list[dict[str, Any]]) -> None:
    """Each task's main score, version by version: forgetting shows down a column."""
    scored = [
        {task["name"]: task["after"] or {} for task in version["report"]["tasks"]} for version in versions
    ]
    names = list(dict.fromkeys(name for tasks in scored for name in tasks))
    main = next((score for tasks in scored for scores in tasks.values() for score in scores), "score")
    rows = (
        [
            f"{version['version']}{' (live)' if version['live'] else ''}",
            version["parent"],
            *(format_score(main, tasks[name].get(main)) if name in tasks else "" for name in names),
        ]
        for version, tasks in zip(versions, scored, strict=True)
    )
    print_table(["version", "parent", *(f"{name} {main}" for name in names)], rows)
