"""`everlearn evaluate` and `evaluations`: score a version on a file of examples, and look at the results."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from everlearn.core.errors import InvalidInput
from service.cli.display import describe_rows, print_json, print_table, progress_bar, write_file
from service.cli.evaluation_report import print_results
from service.cli.inference import AdaptationMode
from service.cli.local import ColumnNames, read_file
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect
from service.cli.reports import format_score
from service.cli.thresholds import parse_thresholds, unmet

if TYPE_CHECKING:
    from everlearn.core.entries import Upload
    from everlearn.core.wire.evaluations import EvaluatedRow, Evaluation, Results
    from service.cli.client import CommandClient

commands = typer.Typer()

_BATCH_SECONDS = 900  # with full adaptation, a batch takes minutes

RowsFile = Annotated[
    Path | None,
    typer.Option("--failing", dir_okay=False, help="Write the failing rows here: CSV, or else a .jsonl."),
]
Only = Annotated[
    Literal["failing", "mended", "broken", "all"], typer.Option(help="The rows that --failing writes.")
]


@commands.command()
def evaluate(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    columns: ColumnNames = None,
    encoding: EncodingName = None,
    model: ModelName = None,
    version: Annotated[int | None, typer.Option(help="A version other than the live one.")] = None,
    against: Annotated[int | None, typer.Option(help="A version to compare it with, row by row.")] = None,
    adaptation: AdaptationMode = None,
    out_of_scope_label: Annotated[str | None, typer.Option(help="The file's, if not out_of_scope.")] = None,
    failing: RowsFile = None,
    only: Only = "failing",
    fail_under: Annotated[
        list[str] | None,
        typer.Option(metavar="[SCORE=]NUMBER", help="Exit with 1 if the main score, or SCORE, is lower."),
    ] = None,
    fail_over: Annotated[
        list[str] | None, typer.Option(metavar="SCORE=NUMBER", help="Exit with 1 if that score is higher.")
    ] = None,
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit with 1 if it is worse than --against, beyond noise.")
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Run it on the server, which stores the rows and the replies.")
    ] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Score the server's replies against a file of examples."""
    from everlearn.kinds import KINDS

    thresholds = parse_thresholds(fail_under or [], fail_over or [])
    if against is None and (fail_if_worse or only in ("mended", "broken")):
        raise InvalidInput("--fail-if-worse, --only mended and --only broken need --against")
    if failing and failing.exists() and failing.samefile(file):
        raise InvalidInput("--failing would overwrite the file that is evaluated")
    upload = read_file(file, columns=columns, encoding=encoding, to_evaluate=True)
    model = model or KINDS[upload.kind].default_model
    client = connect(url, _BATCH_SECONDS)
    fields: dict[str, Any] = {"version": version, "against": against}
    fields |= {"adaptation": adaptation, "out_of_scope_label": out_of_scope_label}
    if keep:
        queued = client.evaluate(model, file, columns=columns, encoding=encoding, wait=False, **fields)
        evaluation = _follow(client, queued)
        facts, results = _facts(evaluation), _results(evaluation)
        rows = client.evaluated_rows(model, evaluation.id, only) if failing else []
    else:
        facts, results, rows = _evaluate_here(client, model, upload, **fields)
    if not as_json and (upload.skipped or upload.repeats):
        print(f"{file}: {describe_rows(upload.counts())}")
    _show(facts, results, as_json)
    if failing:
        _write_rows(failing, rows, only)
    if reasons := unmet(thresholds, results, fail_if_worse):
        typer.echo("\n".join(f"failed: {reason}" for reason in reasons), err=True)
        raise typer.Exit(1)


@commands.command()
def evaluations(
    model: str,
    evaluation_id: Annotated[int | None, typer.Argument(metavar="[ID]")] = None,
    failing: RowsFile = None,
    only: Only = "failing",
    delete: Annotated[bool, typer.Option("--delete", help="Delete it, and stop it if it runs.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List a model's evaluations, or show one."""
    client = connect(url)
    if evaluation_id is None:
        if failing or delete:
            raise InvalidInput("--failing and --delete need an evaluation's id")
        (print_json if as_json else _print_list)(client.evaluations(model))
    elif delete:
        client.delete_evaluation(model, evaluation_id)
        print(f"Deleted evaluation {evaluation_id}.")
    else:
        evaluation = _follow(client, client.evaluation(model, evaluation_id))
        _show(_facts(evaluation), _results(evaluation), as_json)
        if failing:
            _write_rows(failing, client.evaluated_rows(model, evaluation_id, only), only)


def _follow(client: "CommandClient", queued: "Evaluation") -> "Evaluation":
    """Shows a progress bar until the evaluation is done."""
    with progress_bar() as show:
        try:
            return client.evaluation(
                queued.model, queued.id, wait=True, on_progress=lambda one: show(one.status, one.progress)
            )
        except KeyboardInterrupt:
            command = f"everlearn evaluations {shlex.quote(queued.model)} {queued.id}"
            typer.echo(f"Evaluation {queued.id} goes on. To see it: {command}", err=True)
            raise


def _evaluate_here(
    client: "CommandClient",
    model: str,
    upload: "Upload",
    version: int | None,
    against: int | None,
    **given: str | None,
) -> tuple[dict[str, Any], "Results", list["EvaluatedRow"]]:
    """Does what the server would, through the routes that an inference key may use. Nothing is stored."""
    import asyncio

    from service.evaluation.asking import Asker, checked_options
    from service.evaluation.kinds import EVALUATIONS
    from service.evaluation.results import judged

    spec, options = EVALUATIONS[upload.kind], checked_options(upload.kind, **given)
    version = client.served_version(model) if version is None else version
    if against == version:
        raise InvalidInput(
            f"--against is {version}, the version that is evaluated; name another in --version"
        )
    versions = [version] if against is None else [version, against]
    asker = Asker(
        spec, model, versions, options, lambda asked: asyncio.to_thread(client.infer, spec.route, asked)
    )
    entries = list(upload.entries)
    replies = []
    with progress_bar() as show:
        for batch in asker.batches(entries):
            replies += asyncio.run(asker.replies(batch))
            show("running", len(replies) / len(entries))
    facts = {"id": None, "model": model, "version": version, "against": against, "known_rows": None}
    return facts | {"skipped": upload.skipped}, *judged(spec, entries, replies, options)


def _facts(evaluation: "Evaluation") -> dict[str, Any]:
    facts = evaluation.model_dump(include={"id", "model", "version", "against", "known_rows"})
    return facts | {"skipped": evaluation.rows.skipped}


def _results(evaluation: "Evaluation") -> "Results":
    assert evaluation.results
    return evaluation.results


def _show(facts: dict[str, Any], results: "Results", as_json: bool) -> None:
    if as_json:
        print_json(facts | {"rows": results.rows} | results.scores | {"results": results})
    else:
        print_results(facts, results)


def _write_rows(path: Path, rows: list["EvaluatedRow"], only: str) -> None:
    from service.evaluation.files import file_lines

    wanted = [row for row in rows if only in ("all", row.change) or (only == "failing" and row.fails)]
    lines = file_lines(lambda: wanted, "jsonl" if path.suffix.lower() == ".jsonl" else "csv")
    write_file(path, "".join(lines).encode())
    typer.echo(f"Wrote {len(wanted):,} rows to {path}.", err=True)


def _print_list(found: list["Evaluation"]) -> None:
    def cells(one: "Evaluation") -> list[object]:
        main = one.results.main_score if one.results else None
        score = (
            f"{main} {format_score(main, one.results.scores[main])}" if main and one.results else one.error
        )
        made = f"{one.created_at:%Y-%m-%d %H:%M}"
        return [one.id, one.name, made, one.version, one.against, one.status, one.rows.accepted, score]

    if found:
        print_table(
            ["id", "name", "made (UTC)", "version", "against", "status", "rows", "result"], map(cells, found)
        )
    else:
        print("The model has no evaluation.")
