"""Commands that work on the store itself, with no server: check it, and move it."""

from pathlib import Path
from typing import Annotated

import typer

from everlearn.core.errors import EverlearnError, Unavailable
from service.cli.display import inert, print_json
from service.cli.options import DataDir, settings_for

commands = typer.Typer()


@commands.command()
def export(file: Annotated[Path, typer.Argument(dir_okay=False)], data_dir: DataDir = None) -> None:
    """Write every model, row, task and version to one file. The server may keep running."""
    from memory_store import schema
    from memory_store.store import open_store
    from memory_store.transfer import export_all

    settings = settings_for(data_dir)
    if not settings.database_url and not settings.data_dir.is_dir():
        raise Unavailable(f"there is no installation in {settings.data_dir}; pass --data-dir")
    store = open_store(settings)
    with schema.explaining_refusals(store.database, schema.GRANT_TO_READ):
        print(f"Exported {_summary(export_all(store, file))} to {file}.")


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None
) -> None:
    """Fill an empty installation from an export, on any database and artifact store."""
    from memory_store import audit, schema
    from memory_store.artifacts import Artifacts
    from memory_store.store import open_database
    from memory_store.transfer import import_all

    settings = settings_for(data_dir)
    audit.actor.set("command line")
    with schema.explaining_refusals(database := open_database(settings)):
        print(f"Imported {_summary(import_all(database, Artifacts(settings), file))}.")


@commands.command()
def doctor(data_dir: DataDir = None, as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """Check the settings, the database and its schema, the artifact store, Redis, the device and FAISS."""
    from service.doctor import CHECKS

    settings = settings_for(data_dir)
    findings = []
    for name, check in CHECKS.items():
        try:
            findings.append({"check": name, "ok": True, "detail": check(settings)})
        except EverlearnError as error:
            findings.append({"check": name, "ok": False, "detail": str(error)})
    if as_json:
        print_json(findings)
    else:
        for finding in findings:
            print(f"{'ok' if finding['ok'] else 'FAIL':4} {finding['check']}: {inert(finding['detail'])}")
    if not all(finding["ok"] for finding in findings):
        raise typer.Exit(1)


def _summary(counts: dict[str, int]) -> str:
    shown = {noun: counts[f"{noun}s"] for noun in ("model", "task", "version", "example")}
    return ", ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in shown.items())
