"""`everlearn keys`: make, list and revoke keys."""

from typing import Annotated

import typer

from everlearn.core.errors import InvalidInput
from service.cli.display import inert, print_json, print_table
from service.cli.options import DEFAULT_URL, AsJson, Url, connect

commands = typer.Typer(help="Make, list and revoke keys.", no_args_is_help=True)


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    role: Annotated[str, typer.Option(help="inference, reviewer or admin.")] = "inference",
    models: Annotated[
        list[str] | None, typer.Option("--model", help="A model that it may use. Repeat it for several.")
    ] = None,
    all_models: Annotated[bool, typer.Option("--all-models", help="Let it use every model.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it. It can't be shown again."""
    if bool(models) == all_models:
        raise InvalidInput("give either --model NAME or --all-models")
    client = connect(url)
    was_open = client.whoami().id is None
    key = client.create_key(name, role, models or None)
    if as_json:
        print_json(key)
    else:
        print(key.key)  # alone on standard output, for a script to keep
        typer.echo(f"Made key {key.id}: {_rights(key.role, key.models)}. It can't be shown again.", err=True)
    if was_open:
        typer.echo("From now on every request needs a key. Put this one in EVERLEARN_KEY.", err=True)


@commands.command("list")
def list_(url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List the stored keys."""
    found = connect(url).list_keys()
    if as_json:
        print_json(found)
    elif not found:
        print("No key is stored. Make one with `everlearn keys create NAME`.")
    else:
        rows = (
            [key.id, key.name, key.role, _models(key.models), f"{key.created_at:%Y-%m-%d}"] for key in found
        )
        print_table(["id", "name", "role", "models", "made"], rows)


@commands.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `everlearn keys list` shows it.")],
    url: Url = DEFAULT_URL,
) -> None:
    """Revoke a key on every server."""
    connect(url).revoke_key(key_id)
    print(f"Revoked key {key_id}.")


@commands.command()
def whoami(url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Show the role and the models of the key in EVERLEARN_KEY."""
    me = connect(url).whoami()
    if as_json:
        print_json(me)
    elif me.id is None:
        print("This server has no keys, so every caller is an admin of all models.")
    else:
        print(inert(f"Key {me.id} ({me.name or 'from the settings'}): {_rights(me.role, me.models)}."))


def _rights(role: str, models: list[str] | None) -> str:
    return f"{role}, for {_models(models)}"


def _models(names: list[str] | None) -> str:
    return "all models" if names is None else ", ".join(names)
