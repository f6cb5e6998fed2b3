"""`everlearn evaluate`: scores a running server on a file of examples."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli.display import print_json, print_table
from service.cli.inference import AdaptationMode
from service.cli.kinds import COMMANDS
from service.cli.local import ColumnNames, read_file
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect
from service.cli.reports import format_score

commands = typer.Typer()

_BATCH_ROWS, _BATCH_CHARS = 64, 200_000
_BATCH_SECONDS = 900  # with full adaptation, a batch takes minutes


@commands.command()
def evaluate(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    columns: ColumnNames = None,
    encoding: EncodingName = None,
    model: ModelName = None,
    version: Annotated[int | None, typer.Option(help="A version other than the live one.")] = None,
    adaptation: AdaptationMode = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Score the server's replies against a file of examples."""
    from everlearn.kinds import KINDS

    upload = read_file(file, columns=columns, encoding=encoding)
    spec = COMMANDS[upload.kind]
    client = connect(url, _BATCH_SECONDS)
    ask = spec.batch_method(client)
    # A request that names a version is neither queued for review nor counted, and no swap splits the score.
    if version is None:
        version = client.served_version(model or KINDS[upload.kind].default_model)
    rows = [json.loads(entry.content) for entry in upload.entries]
    options = {"adaptation": adaptation} if adaptation else {}
    replies = []
    for batch in _batches(map(spec.request_of, rows)):
        replies += ask(batch, model=model, version=version, **options)
    scores = spec.score(rows, replies)
    facts = {"model": replies[0].model, "version": version, "rows": len(rows), "skipped": upload.skipped}
    if as_json:
        print_json(facts | scores)
    else:
        cells = [format_score(name, score) for name, score in scores.items()]
        print_table([*facts, *scores], [[*facts.values(), *cells]])


def _batches(requests: Iterable[Any]) -> Iterator[list[Any]]:
    batch, chars = [], 0
    for request in requests:
        batch.append(request)
        chars += len(str(request))
        if len(batch) == _BATCH_ROWS or chars > _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
