"""Commands that ask a model for one reply, or for a file of them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from everlearn.core.errors import EverlearnError, InvalidInput
from service.cli.display import example_cells, inert, print_json, print_table
from service.cli.remote import DEFAULT_URL, AsJson, ModelName, Remote, Url

commands = typer.Typer()

RequestFile = Annotated[
    Path | None,
    typer.Option("--file", exists=True, dir_okay=False, help="A request on each line, as text or as JSON."),
]
TopK = Annotated[int, typer.Option(help="How many of the best to show.")]
Explain = Annotated[bool, typer.Option("--explain", help="Show the nearest stored examples.")]
AdaptationMode = Annotated[str | None, typer.Option(help="none, head or full.")]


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


@commands.command()
def classify(
    text: Annotated[str | None, typer.Argument()] = None,
    file: RequestFile = None,
    top_k: TopK = 1,
    explain: Explain = False,
    adaptation: AdaptationMode = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Label a text."""

    def show(reply: dict[str, Any]) -> None:
        for scored in reply["scores"]:
            print(
                f"{inert(scored['label'])}\t{scored['score']:.3f}" + "\tout of scope" * reply["out_of_scope"]
            )
        _show_neighbours(reply)

    shared = {"top_k": top_k, "explain": explain, "adaptation": adaptation, "model": model}
    _ask(Remote(url), "/classify", "text", text, file, shared, print_json if as_json else show)


@commands.command()
def answer(
    question: Annotated[str | None, typer.Argument()] = None,
    context: Annotated[str | None, typer.Option(help="The passage.")] = None,
    context_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The passage's file.")
    ] = None,
    file: RequestFile = None,
    top_k: TopK = 1,
    explain: Explain = False,
    adaptation: AdaptationMode = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Find the answer to a question in a passage."""

    def show(reply: dict[str, Any]) -> None:
        for span in [] if reply["no_answer"] else reply["answers"]:
            print(f"{inert(span['answer'])}\t{span['score']:.3f}")
        if reply["no_answer"]:
            print(f"(no answer)\t{reply['score']:.3f}")
        _show_neighbours(reply)

    if context_file:
        with _opened(context_file) as text:
            context = text.read()
    shared = {
        "context": context,
        "top_k": top_k,
        "explain": explain,
        "adaptation": adaptation,
        "model": model,
    }
    _ask(Remote(url), "/answer", "question", question, file, shared, print_json if as_json else show)


def _show_neighbours(reply: dict[str, Any]) -> None:
    if neighbours := reply.get("neighbours"):
        rows = [[near["id"], f"{near['distance']:.3f}"] for near in neighbours]
        if "example" not in neighbours[0]:  # as with an inference key
            print_table(["id", "distance"], rows)
        else:
            rows = [row + example_cells(near["example"]) for row, near in zip(rows, neighbours, strict=True)]
            print_table(["id", "distance", "text", "label or answer"], rows)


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
    with _opened(file) as text:
        lines = [(number, line.strip()) for number, line in enumerate(text, 1) if line.strip()]
    for number, line in lines:
        try:
            show(remote.call("POST", route, json=shared | _request(line, field, shared)))
        except EverlearnError as error:
            raise EverlearnError(f"{file}, line {number}: {error}") from None


@contextmanager
def _opened(file: Path) -> Iterator[IO[str]]:
    from everlearn.core.settings import load_settings
    from everlearn.ingest.streams import decoded, decompressed

    with file.open("rb") as raw, decompressed(raw, load_settings()) as content, decoded(content) as text:
        yield text


def _request(line: str, field: str, shared: dict[str, Any]) -> dict[str, Any]:
    """A line may be a whole example, whose expected reply is then left out."""
    try:
        fields = json.loads(line, parse_float=str)  # as text, 12.50 keeps its digits
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or field not in fields:
        return {field: line}
    return {name: value for name, value in fields.items() if name == field or name in shared}
