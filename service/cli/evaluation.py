"""`everlearn evaluate`: scores a running server on a file of examples."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from service.cli.display import format_score, print_json, print_table
from service.cli.local import ColumnNames, read_file
from service.cli.remote import DEFAULT_URL, AsJson, ModelName, Remote, Url

commands = typer.Typer()

Rows = list[dict[str, Any]]

_BATCH_ROWS, _BATCH_CHARS = 64, 200_000


@commands.command()
def evaluate(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    columns: ColumnNames = None,
    model: ModelName = None,
    version: Annotated[int | None, typer.Option(help="A version other than the live one.")] = None,
    adaptation: Annotated[str | None, typer.Option(help="none, head or full.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Score the server's replies against a file of examples."""
    upload, remote = read_file(file, columns=columns), Remote(url)
    route, fields, score = _KINDS[upload.kind]
    rows = [json.loads(entry.content) for entry in upload.entries]
    given = {"model": model, "version": version, "adaptation": adaptation}
    shared = {name: value for name, value in given.items() if value is not None}
    replies: Rows = []
    for batch in _batches([{field: row[field] for field in fields} for row in rows]):
        replies += remote.call("POST", route, json=[request | shared for request in batch])
        shared["version"] = replies[0]["version"]  # a swap must not split the score between two versions
    scores = score(rows, replies)
    facts = {
        "model": replies[0]["model"],
        "version": shared["version"],
        "rows": len(rows),
        "skipped": upload.skipped,
    }
    if as_json:
        print_json(facts | scores)
    else:
        print_table(
            [*facts, *scores], [[*facts.values(), *(format_score(*entry) for entry in scores.items())]]
        )


def _batches(requests: Rows) -> Iterator[Rows]:
    batch, chars = Rows(), 0
    for request in requests:
        batch.append(request)
        chars += len(str(request))
        if len(batch) == _BATCH_ROWS or chars > _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


def _generation(rows: Rows, replies: Rows) -> dict[str, float | None]:
    from everlearn.generation.example import GenerationExample
    from everlearn.generation.metrics import bleu, slot_error_rate
    from everlearn.generation.templates import align

    examples = [GenerationExample.from_json(row) for row in rows]
    wanted = [align(example.act, example.text) for example in examples]
    served = [
        align(example.act, reply["text"]).template for example, reply in zip(examples, replies, strict=True)
    ]
    shapes = [row.shape for row in wanted]
    return {
        "ser": slot_error_rate(served, shapes),
        "bleu": bleu(served, shapes, [row.template for row in wanted]),
        "plain": 100 * fmean(reply["source"] == "plain" for reply in replies),
    }


def _classification(rows: Rows, replies: Rows) -> dict[str, float | None]:
    return {
        "accuracy": 100
        * fmean(row["label"] == reply["label"] for row, reply in zip(rows, replies, strict=True)),
        "out_of_scope": 100 * fmean(reply["out_of_scope"] for reply in replies),
    }


def _qa(rows: Rows, replies: Rows) -> dict[str, float | None]:
    from everlearn.qa.metrics import answer_f1

    pairs = zip(rows, replies, strict=True)
    return {
        "f1": 100 * fmean(answer_f1(reply["answer"], row["answers"]["text"]) for row, reply in pairs),
        "no_answer": 100 * fmean(reply["no_answer"] for reply in replies),
    }


_KINDS = {
    "generation": ("/generate", ["act"], _generation),
    "classification": ("/classify", ["text"], _classification),
    "qa": ("/answer", ["question", "context"], _qa),
}
