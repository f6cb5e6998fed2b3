"""`everlearn memory`: look through, teach and forget stored examples."""

import json
import os
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from everlearn.core.errors import InvalidInput
from service.cli.display import example_cells, inert, print_json, print_table
from service.cli.local import ColumnNames, read_file
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.memory import Changed, StoredExample

commands = typer.Typer(help="List, teach and forget stored examples.")


@commands.callback(invoke_without_command=True)
def list_examples(
    context: typer.Context,
    search: Annotated[str | None, typer.Option(help="Part of the text or the question.")] = None,
    label: Annotated[str | None, typer.Option(help="Only rows with this label.")] = None,
    taught: Annotated[bool, typer.Option("--taught", help="Only taught rows.")] = False,
    model: ModelName = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of the newest to list.")] = 50,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        # Or `memory --model a forget ...` would forget from every model.
        if any([search, label, taught, model, as_json, url != os.environ.get("EVERLEARN_URL", DEFAULT_URL)]):
            raise InvalidInput(f"options go after `{context.invoked_subcommand}`, not before it")
        return
    found = connect(url).examples(q=search, label=label, taught=taught or None, model=model)
    rows = list(islice(found, limit))
    if as_json:
        print_json(rows)
    elif not rows:
        print("No stored example matches.")
    else:
        print_table(["id", "model", "from", "text", "label or answer"], map(_cells, rows))


@commands.command()
def show(example_id: Annotated[int, typer.Argument(metavar="ID")], url: Url = DEFAULT_URL) -> None:
    """Print one stored example as JSON."""
    print_json(connect(url).example(example_id))


@commands.command()
def teach(
    text: Annotated[str | None, typer.Argument(help="With --label, or with --act.")] = None,
    label: Annotated[str | None, typer.Option(help="The text's label.")] = None,
    act: Annotated[str | None, typer.Option(help="The act that the text says.")] = None,
    file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Examples of any kind.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Pin a wording that the verifier refuses.")] = False,
    columns: ColumnNames = None,
    encoding: EncodingName = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Store examples that take effect at once, with no training."""
    if file and text is None:
        upload = read_file(file, columns=columns, encoding=encoding)
        if upload.problems:
            raise InvalidInput(f"{file}, {upload.problems[0]}")
        examples = [json.loads(entry.content) for entry in upload.entries]
    elif text is not None and not file and (label is None) != (act is None):
        examples = [{"text": text, "label": label} if act is None else {"text": text, "act": act}]
    else:
        raise InvalidInput("give a text with either --label or --act, or else --file")
    taught = connect(url).teach(examples, model=model, force=force)
    _report("Taught", taught, as_json)
    for note in () if as_json else taught.notes:
        print(f"note: {inert(note)}")


@commands.command()
def forget(
    example_id: Annotated[int | None, typer.Argument(metavar="[ID]")] = None,
    text: Annotated[str | None, typer.Option(help="Forget every row with this text.")] = None,
    model: Annotated[str | None, typer.Option(help="With --text: only from this model.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete examples for good."""
    if (example_id is None) == (text is None):
        raise InvalidInput("give either an id or --text")
    _report("Forgot", connect(url).forget(example_id, text=text, model=model if text else None), as_json)


def _report(verb: str, reply: "Changed", as_json: bool) -> None:
    if as_json:
        print_json(reply)
    elif reply.ids:
        print(f"{verb} {'examples' if len(reply.ids) > 1 else 'example'} {', '.join(map(str, reply.ids))}.")
    else:
        print(f"{verb} nothing: no row matches.")


def _cells(row: "StoredExample") -> list[object]:
    origins = ["taught" if row.taught else "", *row.tasks, "held out" if row.held_out else ""]
    origins += [f"replaced by {row.replaced_by}"] if row.replaced_by else []
    return [row.id, row.model, ", ".join(filter(None, origins)), *example_cells(row.example)]
