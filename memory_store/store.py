"""Opens the database, the artifacts and the signals that the settings name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate

import sqlalchemy as sa

from everlearn.core.errors import Unavailable
from everlearn.core.settings import Settings
from memory_store import schema
from memory_store.artifacts import Artifacts
from memory_store.database import Database, P, T
from memory_store.signals import RedisSignals, Signals


@dataclass(frozen=True)
class Store:
    database: Database
    artifacts: Artifacts
    signals: Signals

    def change(
        self, change: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Commits a change to a model, and tells the servers."""
        result = self.database.apply(change, *args, **kwargs)
        self.signals.model_changed()
        return result


def open_signals(settings: Settings) -> Signals:
    return RedisSignals(settings.redis_url) if settings.redis_url else Signals()


def open_database(settings: Settings) -> Database:
    embedded = sa.URL.create("sqlite", database=str(settings.data_dir.absolute() / "everlearn.db"))
    try:
        return Database(settings.database_url or embedded)
    except OSError as error:
        raise Unavailable(f"can't make the database's folder {error.filename}: {error.strerror}") from error


def open_store(settings: Settings) -> Store:
    """Opens the store, and migrates SQLite. A shared database is migrated only by its operator."""
    artifacts, signals = Artifacts(settings), open_signals(settings)
    database = open_database(settings)
    if not schema.is_current(database):
        if not database.embedded:
            database.close()
            raise Unavailable("the database's schema is missing or out of date: run `everlearn migrate`")
        schema.migrate(database)
    return Store(database, artifacts, signals)
