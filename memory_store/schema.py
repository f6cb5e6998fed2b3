"""Brings a database to the schema that this release needs."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from everlearn.core.errors import Unavailable
from memory_store.database import Database

_MIGRATION_LOCK = 0x45_56_4C_52  # any number, as long as every process uses the same


def migrate(database: Database) -> tuple[str | None, str | None]:
    """Applies the missing revisions in one transaction. Returns the revision before, and after."""
    with database.write() as connection:
        before = upgrade(connection, "head")
        return before, revision_of(connection)


def upgrade(connection: sa.Connection, revision: str) -> str | None:
    """Brings the schema up to `revision`, and returns the one that it had before."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    before = revision_of(connection)
    command.upgrade(alembic_config(connection), revision)
    return before


def is_known(revision: str) -> bool:
    return revision in {script.revision for script in _scripts().walk_revisions()}


def is_current(database: Database) -> bool:
    with database.read() as connection:
        return revision_of(connection) == _scripts().get_current_head()


def alembic_config(connection: sa.Connection | None = None) -> Config:
    package = Path(__file__).parent
    # A wheel carries the folder inside this package. A checkout has it at the top.
    folder = package / "_migrations" if (package / "_migrations").is_dir() else package.parent / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _scripts() -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config())


def revision_of(connection: sa.Connection) -> str | None:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and not is_known(revision):
        raise Unavailable(f"the database has schema {revision}, from a newer Everlearn; upgrade to open it")
    return revision
