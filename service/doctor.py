"""The checks of `everlearn doctor`. Each says what it found, or raises with what is wrong."""

import os
import uuid
from collections.abc import Callable
from contextlib import closing
from difflib import get_close_matches
from importlib.metadata import packages_distributions, version

from everlearn.core.errors import Unavailable
from everlearn.core.settings import Settings
from everlearn.nn.device import describe_device
from memory_store import schema
from memory_store.artifacts import Artifacts
from memory_store.store import open_database, open_signals


def _settings(_: Settings) -> str:
    """Finds misspelt names. Others pass, since the client and Kubernetes set some of their own."""
    known = [name.upper() for name in Settings.model_fields]
    given = {
        name.upper().removeprefix("EVERLEARN_")
        for name in os.environ
        if name.upper().startswith("EVERLEARN_")
    }
    mistakes = [
        f"EVERLEARN_{name} is no setting; did you mean EVERLEARN_{nearest}?"
        for name in sorted(given - set(known))
        for nearest in get_close_matches(name, known, n=1, cutoff=0.8)
    ]
    if mistakes:
        raise Unavailable(" ".join(mistakes))
    return "no name is misspelt"


def _database(settings: Settings) -> str:
    with closing(open_database(settings)) as database:
        name = "SQLite" if database.embedded else "PostgreSQL"
        if schema.is_current(database):
            schema.check_rights(database)
            return f"{name}, with this release's schema"
        if database.embedded:
            return f"{name}, whose schema is brought up to date on start"
    raise Unavailable(f"{name} answers, but its schema is missing or out of date: run `everlearn migrate`")


def _artifacts(settings: Settings) -> str:
    backend = Artifacts(settings).backend
    key = f"doctor-{uuid.uuid4().hex}"
    backend.write(key, key.encode())
    content = backend.read(key)
    backend.delete(key)
    if content != key.encode():
        raise Unavailable(f"{backend.describe('')} gave back other bytes than were written")
    return f"{backend.describe('')} can be written, read and deleted from"


def _faiss(_: Settings) -> str:
    names = sorted(set(packages_distributions().get("faiss", ())))
    if len(names) > 1:
        raise Unavailable(
            f"{' and '.join(names)} overwrite each other's files; uninstall both, and install one"
        )
    return " ".join(f"{name} {version(name)}" for name in names) or "not installed by pip"


CHECKS: dict[str, Callable[[Settings], str]] = {
    "settings": _settings,
    "database": _database,
    "artifacts": _artifacts,
    "redis": lambda settings: open_signals(settings).ping(),
    "device": lambda settings: describe_device(settings.device),
    "faiss": _faiss,
}
