"""What the commands that ask a model share: they take one request, or a file of them."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import typer

from everlearn.core.errors import EverlearnError, InvalidInput
from everlearn.core.text import checked_unicode
from service.cli.options import settings_for

T = TypeVar("T")

RequestFile = Annotated[
    Path | None,
    typer.Option("--file", exists=True, dir_okay=False, help="A request on each line, as text or as JSON."),
]
TopK = Annotated[int, typer.Option(help="How many of the best to show.")]
Explain = Annotated[bool, typer.Option("--explain", help="Show the nearest stored examples.")]
AdaptationMode = Annotated[str | None, typer.Option(help="none, head or full.")]


class CommandSpec(NamedTuple):
    """A kind's own command, and how its scores are shown."""

    command: Callable[..., None]
    score_titles: Mapping[str, str] = {}  # the headings of a report's columns
    fractions: tuple[str, ...] = ()  # the scores that run from 0 to 1, and so need more decimals
    other_commands: tuple[Callable[..., None], ...] = ()


def ask_each(
    ask: Callable[..., T],
    field: str,
    argument: str | None,
    file: Path | None,
    encoding: str | None,
    shared: dict[str, Any],
) -> Iterator[T]:
    """Gives the reply to the argument, or to each line of the file. Either is sent as `field`."""
    if (argument is None) == (file is None):
        raise InvalidInput(f"give either one {field}, or --file")
    if file is None:
        yield ask(argument, **shared)
        return
    for number, line in enumerate(read_lines(file, encoding), 1):
        try:
            if line.strip():
                yield ask(**shared | _request(line.strip(), field, shared))
        except EverlearnError as error:
            raise EverlearnError(f"{file}, line {number}: {error}") from None


def read_lines(file: Path, encoding: str | None) -> list[str]:
    """Reads a text file, which may be compressed or in any encoding that an upload may be."""
    from everlearn.ingest.streams import decoded, decompressed

    with file.open("rb") as raw, decompressed(raw, settings_for()) as data, decoded(data, encoding) as text:
        lines = [line.removeprefix("\ufeff") for line in text]
    return [checked_unicode(line, f"{file}, line {number}") for number, line in enumerate(lines, 1)]


def _request(line: str, field: str, shared: dict[str, Any]) -> dict[str, Any]:
    """Gives a line's request. If the line is a whole example, its expected reply is left out."""
    try:
        fields = json.loads(line, parse_float=str)  # as text, 12.50 keeps its digits
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or field not in fields:
        return {field: line}
    return {name: value for name, value in fields.items() if name == field or name in shared}
