"""Commands that work on the store itself, with no server: check it, and move it."""

import uuid
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from everlearn.core.errors import EverlearnError, Unavailable
from service.cli.display import inert, print_json
from service.cli.local import DataDir

if TYPE_CHECKING:
    from everlearn.core.settings import Settings

commands = typer.Typer()


@commands.command()
def export(file: Annotated[Path, typer.Argument(dir_okay=False)], data_dir: DataDir = None) -> None:
    """Write every model, row, task and version to one file. The server may keep running."""
    from everlearn.core.settings import load_settings
    from memory_store.store import open_store
    from memory_store.transfer import export_all

    settings = load_settings(data_dir)
    if not settings.database_url and not settings.data_dir.is_dir():
        raise Unavailable(f"there is no installation in {settings.data_dir}; pass --data-dir")
    print(f"Exported {_summary(export_all(open_store(settings), file))} to {file}.")


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None
) -> None:
    """Fill an empty installation from an export, on any database and artifact store."""
    from everlearn.core.settings import load_settings
    from memory_store import audit
    from memory_store.artifacts import Artifacts
    from memory_store.store import open_database
    from memory_store.transfer import import_all

    settings = load_settings(data_dir)
    audit.actor.set("command line")
    print(f"Imported {_summary(import_all(open_database(settings), Artifacts(settings), file))}.")


@commands.command()
def doctor(data_dir: DataDir = None, as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """Check the database and its schema, the artifact store, Redis, the device and FAISS."""
    from everlearn.core.settings import load_settings

    settings, findings = load_settings(data_dir), []
    for name, check in _CHECKS.items():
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
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in shown.items())


def _database(settings: "Settings") -> str:
    from memory_store import schema
    from memory_store.store import open_database

    with closing(open_database(settings)) as database:
        name = "SQLite" if database.embedded else "PostgreSQL"
        if schema.is_current(database):
            return f"{name}, with this release's schema"
        if database.embedded:
            return f"{name}, whose schema is brought up to date on start"
    raise Unavailable(f"{name} answers, but its schema is missing or out of date: run `everlearn migrate`")


def _artifacts(settings: "Settings") -> str:
    from memory_store.artifacts import Artifacts

    shelf, key = Artifacts(settings).shelf, f"doctor-{uuid.uuid4().hex}"
    shelf.write(key, key.encode())
    content = shelf.read(key)
    shelf.delete(key)
    if content != key.encode():
        raise Unavailable(f"{shelf.describe('')} gave back other bytes than were written")
    return f"{shelf.describe('')} can be written, read and deleted from"


def _redis(settings: "Settings") -> str:
    from memory_store.store import open_signals

    return open_signals(settings).ping()


def _device(settings: "Settings") -> str:
    from everlearn.nn.device import try_device

    return try_device(settings.device)


def _faiss(_: "Settings") -> str:
    names = sorted(set(packages_distributions().get("faiss", ())))
    if len(names) > 1:
        raise Unavailable(
            f"{' and '.join(names)} overwrite each other's files; uninstall both, and install one"
        )
    return " ".join(f"{name} {version(name)}" for name in names) or "not installed by pip"


_CHECKS: dict[str, Callable[["Settings"], str]] = {
    "database": _database,
    "artifacts": _artifacts,
    "redis": _redis,
    "device": _device,
    "faiss": _faiss,
}
