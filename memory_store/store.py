"""Opens the database and the artifacts that the settings name."""

from dataclasses import dataclass

import sqlalchemy as sa

from everlearn.errors import Unavailable
from everlearn.settings import Settings
from memory_store import schema
from memory_store.artifacts import Artifacts
from memory_store.database import Database


@dataclass(frozen=True)
class Store:
    database: Database
    artifacts: Artifacts


def open_database(settings: Settings) -> Database:
    embedded = sa.URL.create("sqlite", database=str(settings.data_dir.absolute() / "everlearn.db"))
    try:
        return Database(settings.database_url or embedded)
    except OSError as error:
        raise Unavailable(f"can't make the database's folder {error.filename}: {error.strerror}") from error


def open_store(settings: Settings) -> Store:
    """Migrates SQLite. A shared database is migrated when its operator says so."""
    artifacts = Artifacts(settings.artifacts_url or str(settings.data_dir.absolute() / "artifacts"))
    database = open_database(settings)
    if not schema.is_current(database):
        if not database.embedded:
            database.close()
            raise Unavailable("the database's schema is missing or out of date: run `everlearn migrate`")
        schema.migrate(database)
    return Store(database, artifacts)
