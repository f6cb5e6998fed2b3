"""`everlearn memory`: look through, teach and forget stored examples."""

import json
import os
import re
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from everlearn.core.errors import InvalidInput, excerpt
from everlearn.core.text import is_edge
from service.cli.display import example_cells, inert, print_json, print_table
from service.cli.learning import report_each
from service.cli.local import ColumnNames, read_file
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, Expecting, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.client.learning import Forgotten
    from everlearn.core.wire.memory import StoredExample, TextCounts

commands = typer.Typer(help="List, teach and forget stored examples.")

_FORGET_SECONDS = 600  # a large SQLite file takes a while to rewrite
_IDS_SHOWN = 50
_NOUNS = {
    "rows": "row",
    "passages": "passage",
    "documents": "document",
    "review_requests": "review request",
    "task_notes": "task note",
    "wordings": "served wording",
    "evaluation_rows": "evaluation row",
}


@commands.callback(invoke_without_command=True)
def list_examples(
    context: typer.Context,
    search: Annotated[str | None, typer.Option(help="A phrase in any of the row's texts.")] = None,
    label: Annotated[str | None, typer.Option(help="Only rows with this label.")] = None,
    taught: Annotated[bool, typer.Option("--taught", help="Only taught rows.")] = False,
    lapsed: Annotated[
        bool, typer.Option("--lapsed", help="Only taught answers whose words are gone.")
    ] = False,
    model: ModelName = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of the newest to list.")] = 50,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        # Or `memory --model a forget ...` would forget from every model.
        if any(
            [
                search,
                label,
                taught,
                lapsed,
                model,
                as_json,
                url != os.environ.get("EVERLEARN_URL", DEFAULT_URL),
            ]
        ):
            raise InvalidInput(f"options go after `{context.invoked_subcommand}`, not before it")
        return
    found = connect(url).examples(
        q=search, label=label, taught=taught or None, lapsed=lapsed or None, model=model
    )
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
    text: Annotated[str | None, typer.Argument(help="With --label, --act, --answer or --source.")] = None,
    label: Annotated[str | None, typer.Option(help="The text's label.")] = None,
    entity: Annotated[
        list[str] | None, typer.Option(help="With --label: NAME=WORDS, or NAME=WORDS=VALUE for a synonym.")
    ] = None,
    expecting: Expecting = None,
    act: Annotated[str | None, typer.Option(help="The act that the text says.")] = None,
    answer: Annotated[
        str | None, typer.Option(help="The question's answer: an FAQ's, or words of --source.")
    ] = None,
    source: Annotated[
        int | None, typer.Option(help="The id of the passage or FAQ entry that answers it.")
    ] = None,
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
    if (entity or expecting) and label is None:
        raise InvalidInput("--entity and --expecting go with a text and --label")
    is_question = answer is not None or source is not None
    if file and text is None:
        upload = read_file(file, columns=columns, encoding=encoding)
        if upload.problems:
            raise InvalidInput(f"{file}, {upload.problems[0]}")
        examples = [json.loads(entry.content) for entry in upload.entries]
    elif text is not None and not file and is_question and label is None and act is None:
        examples = [{"question": text, "answer": answer, "source": source}]
    elif text is not None and not file and not is_question and (label is None) != (act is None):
        marked = [_marked(text, one) for one in entity] if entity else None
        labelled = {"text": text, "label": label, "entities": marked, "expecting": expecting}
        examples = [labelled if act is None else {"text": text, "act": act}]
    else:
        raise InvalidInput(
            "give a text with either --label or --act, a question with --answer or --source, or else --file"
        )
    taught = connect(url).teach(examples, model=model, force=force)
    if as_json:
        print_json(taught)
        return
    print(f"Taught {_examples(taught.ids)}.")
    for note in taught.notes:
        print(f"note: {inert(note)}")


def _marked(text: str, written: str) -> dict[str, Any]:
    """Finds the words of an `--entity` in the text."""
    name, _, rest = written.partition("=")
    words, _, value = (rest, "", "") if rest in text else rest.partition("=")
    matches = re.finditer(re.escape(words), text) if words else ()
    places = [match.span() for match in matches if all(is_edge(text, at) for at in match.span())]
    if len(places) != 1:
        raise InvalidInput(
            f"--entity {excerpt(written)} must be NAME=WORDS, with whole words that the text has exactly once"
        )
    return {"entity": name, "start": places[0][0], "end": places[0][1], "value": value}


@commands.command()
def forget(
    example_id: Annotated[int | None, typer.Argument(metavar="[ID]")] = None,
    text: Annotated[str | None, typer.Option(help="Forget every row whose whole text is this.")] = None,
    contains: Annotated[str | None, typer.Option(help="Forget all that holds these whole words.")] = None,
    model: Annotated[str | None, typer.Option(help="Only from this model.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be forgotten.")] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Retrain the models that learned it, and prune their versions.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Follow the retraining to its end.")] = True,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete examples for good."""
    if sum(one is not None for one in (example_id, text, contains)) != 1:
        raise InvalidInput("give either an id or --text or --contains")
    if example_id is not None and (dry_run or purge):
        raise InvalidInput("--dry-run and --purge need --text or --contains")
    client = connect(url, _FORGET_SECONDS)
    model = model if example_id is None else None
    forgotten = client.forget(
        example_id, text=text, contains=contains, model=model, dry_run=dry_run, purge=purge
    )
    if as_json:
        print_json(forgotten)
    else:
        _print_forgotten(forgotten, purge)
    if forgotten.tasks:
        report_each(client, list(map(client.task, forgotten.tasks)), wait, as_json)
    if forgotten.remaining and _counted(forgotten.remaining) and not _counted(forgotten.counts):
        raise typer.Exit(1)


def _print_forgotten(forgotten: "Forgotten", purge: bool) -> None:
    verb = "Would forget" if forgotten.dry_run else "Forgot"
    others = _counted(forgotten.counts.model_copy(update={"rows": 0}))
    parts = [_examples(forgotten.ids)] if forgotten.ids else []
    if parts or others:
        print(f"{verb} {'; '.join(parts + others)}.")
    elif not forgotten.all_listed:
        print("It is forgotten. The reply that said what matched was lost; `GET /audit` has the ids.")
    else:
        print(f"{verb} nothing: no row matches.")
    if forgotten.remaining and (remaining := _counted(forgotten.remaining)):
        print(f"It is still contained in {', '.join(remaining)}. To forget those, use --contains for --text.")
    for name in forgotten.trained_models:
        if purge:
            cure = "They would be purged" if forgotten.dry_run else "Purging them"
        else:
            cure = "--purge replaces them" if forgotten.dry_run else f"Run `everlearn retrain {name} --purge`"
        print(f"The weights of {name} were trained on it. {cure}.")


def _counted(counts: "TextCounts") -> list[str]:
    found = ((getattr(counts, name), noun) for name, noun in _NOUNS.items())
    return [f"{count:,} {noun}{'' if count == 1 else 's'}" for count, noun in found if count]


def _examples(ids: list[int]) -> str:
    if len(ids) > _IDS_SHOWN:
        return f"{len(ids):,} examples: {', '.join(map(str, ids[:_IDS_SHOWN]))} and more"
    return f"{'examples' if len(ids) > 1 else 'example'} {', '.join(map(str, ids))}"


def _cells(row: "StoredExample") -> list[object]:
    origins = ["taught" if row.taught else "", *row.tasks, "held out" if row.held_out else ""]
    origins += [f"replaced by {row.replaced_by}"] if row.replaced_by else []
    return [row.id, row.model, ", ".join(filter(None, origins)), *example_cells(row.example)]
