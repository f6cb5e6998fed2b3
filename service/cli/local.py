"""Commands that need no running server."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from everlearn.core.errors import InvalidInput
from everlearn.core.folders import as_one_file, clean_path
from service.cli.display import describe_preview, print_json
from service.cli.options import DataDir, EncodingName, settings_for

if TYPE_CHECKING:
    from everlearn.core.entries import Upload

commands = typer.Typer()

ColumnNames = Annotated[
    str | None,
    typer.Option(
        "--columns", help="Such as 'text=Comment,label=Topic', 'label,text' with no header, or 'sheet=Train'."
    ),
]
KindName = Annotated[str | None, typer.Option("--kind", help="The kind of rows, if they don't show it.")]


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data_dir: DataDir = None,
    learner: Annotated[bool, typer.Option(help="Run a learner as a child process.")] = True,
) -> None:
    """Run the server."""
    from service import server

    server.serve(settings_for(data_dir), host, port, learner)


@commands.command()
def learner(data_dir: DataDir = None) -> None:
    """Run a learner alone, for a server started with --no-learner."""
    from service.learner_process import LEARNER_COMMAND, learner_environment

    os.execve(LEARNER_COMMAND[0], LEARNER_COMMAND, learner_environment(settings_for(data_dir).data_dir))


@commands.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database to this release's schema."""
    from memory_store import schema
    from memory_store.store import open_database

    before, after = schema.migrate(open_database(settings_for(data_dir)))
    print(f"The schema is already at {after}." if before == after else f"Migrated to schema {after}.")


@commands.command()
def check(
    file: Annotated[Path, typer.Argument(exists=True)],
    kind: KindName = None,
    columns: ColumnNames = None,
    encoding: EncodingName = None,
    rows: Annotated[bool, typer.Option("--rows", help="Print each example as a JSON line.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print what was found as JSON.")] = False,
) -> None:
    """Read a file or a folder as an upload would, and say what it holds."""
    from everlearn.ingest.upload import preview_of, task_name_for

    upload = read_file(file, kind, columns, encoding)
    preview = preview_of(upload, task_name_for(file.name))
    if rows:
        for entry in upload.entries:
            print(entry.content)
    if as_json and not rows:
        print_json(preview)
    else:
        typer.echo(describe_preview(preview), err=rows)


@commands.command()
def download() -> None:
    """Fetch the default backbones ahead of time, for an image or a machine with no network."""
    from everlearn.nn import pretrained
    from service.runtime.kinds import SERVING

    settings = settings_for()
    for spec in SERVING.values():
        for name, role in spec.default_backbones(settings).items():
            pretrained.download(name, role)
            print(f"{name} is ready.")


@commands.command()
def demo(
    leave: Annotated[bool, typer.Option("--exit", help="Stop at the end, and don't keep serving.")] = False,
) -> None:
    """Teach a throwaway server from sample files, and show what it learned."""
    from service.demo import show_all

    download()
    with suppress(KeyboardInterrupt):
        show_all(keep_serving=not leave)


def read_file(
    file: Path,
    kind: str | None = None,
    columns: str | None = None,
    encoding: str | None = None,
    to_evaluate: bool = False,
) -> "Upload":
    """Reads a file of examples as the server would read its upload."""
    from everlearn.ingest.columns import Columns
    from everlearn.ingest.files import file_records
    from everlearn.ingest.upload import read_upload

    limits = settings_for()
    named = Columns.parse(columns, kind)
    with as_one_file(file) as whole, whole.open("rb") as content:
        if not content.seekable():
            raise InvalidInput(f"{file} is a pipe; save it as a file first")
        return read_upload(
            file_records(content, named, limits, encoding, clean_path(whole.name)),
            named.kind,
            limits,
            named,
            to_evaluate,
        )
