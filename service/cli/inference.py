"""Commands that ask a model for one reply, or for a file of them."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from everlearn.errors import EverlearnError, InvalidInput
from service.cli.display import print_json
from service.cli.remote import DEFAULT_URL, AsJson, ModelName, Remote, Url

commands = typer.Typer()

RequestFile = Annotated[
    Path | None,
    typer.Option("--file", exists=True, dir_okay=False, help="A request on each line, as text or as JSON."),
]


@commands.command()
def generate(
    act: Annotated[str | None, typer.Argument(help="Such as 'inform(name=Alder Inn; area=north)'.")] = None,
    file: RequestFile = None,
    domain: Annotated[str | None, typer.Option(help="The domain of items that name none.")] = None,
    n: Annotated[int | None, typer.Option("-n", "--n", help="How many wordings.")] = None,
    seed: Annotated[int | None, typer.Option(help="Varies the wording.")] = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Turn a dialog act into a sentence."""

    def show(reply: dict[str, Any]) -> None:
        for wording in (reply, *reply["alternatives"]):
            print(wording["text"])

    shared = {"domain": domain, "n": n, "seed": seed, "model": model}
    _ask(Remote(url), "/generate", "act", act, file, shared, print_json if as_json else show)


def _ask(
    remote: Remote,
    route: str,
    field: str,
    argument: str | None,
    file: Path | None,
    shared: dict[str, Any],
    show: Callable[[dict[str, Any]], None],
) -> None:
    if (argument is None) == (file is None):
        raise InvalidInput(f"give either one {field}, or --file")
    if file is None:
        show(remote.call("POST", route, json=shared | {field: argument}))
        return
    for number, line in _lines(file):
        try:
            show(remote.call("POST", route, json=shared | _request(line, field, shared)))
        except EverlearnError as error:
            raise EverlearnError(f"{file}, line {number}: {error}") from None


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    from everlearn.reading.streams import decoded, decompressed
    from everlearn.settings import load_settings

    with file.open("rb") as raw, decompressed(raw, load_settings()) as content, decoded(content) as text:
        yield from ((number, line.strip()) for number, line in enumerate(text, 1) if line.strip())


def _request(line: str, field: str, shared: dict[str, Any]) -> dict[str, Any]:
    """A line may be a whole example, whose expected reply is then left out."""
    try:
        fields = json.loads(line, parse_float=str)  # as text, 12.50 keeps its digits
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or field not in fields:
        return {field: line}
    return {name: value for name, value in fields.items() if name == field or name in shared}
