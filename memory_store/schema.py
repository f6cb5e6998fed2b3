"""Brings a database to the schema that this release needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from everlearn.core.errors import Unavailable
from memory_store.database import Database
from memory_store.tables import metadata

_MIGRATION_LOCK = 0x45_56_4C_52  # any number, as long as every process uses the same
_NO_RIGHT, _NO_SCHEMA = "42501", "3F000"  # the second, if the user may use no schema on its path
_GRANT_TO_MIGRATE = "GRANT USAGE, CREATE ON SCHEMA {schema} TO {user}"
GRANT_TO_READ = (
    "GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {user}; "
    "GRANT SELECT ON ALL SEQUENCES IN SCHEMA {schema} TO {user}"
)
_GRANT_TO_RUN = (
    "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {user}; "
    "GRANT USAGE, SELECT ON ALL SEQUENCES IN SCHEMA {schema} TO {user}"
)
_MISSING_RIGHT = sa.text("""
    SELECT name FROM unnest(CAST(:tables AS text[])) AS name
    WHERE EXISTS (
        SELECT FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
        WHERE NOT has_table_privilege(name, privilege)
    ) OR EXISTS (
        SELECT FROM pg_attribute
        WHERE attrelid = CAST(name AS regclass) AND attnum > 0 AND NOT attisdropped
        AND NOT has_sequence_privilege(pg_get_serial_sequence(name, attname), 'USAGE')
    )
""")


def migrate(database: Database) -> tuple[str | None, str | None]:
    """Applies the missing revisions in one transaction. Returns the revision before, and after."""
    with explaining_refusals(database), database.write() as connection:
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
    with explaining_refusals(database, _GRANT_TO_RUN), database.read() as connection:
        return revision_of(connection) == _scripts().get_current_head()


def check_rights(database: Database) -> None:
    """Refuses a user who can't read and write every table. The schema must be current."""
    if database.embedded:
        return
    with database.read() as connection:
        if table := connection.scalar(_MISSING_RIGHT, {"tables": list(metadata.tables)}):
            raise _refusal(connection, f"a right is missing on the table {table}", _GRANT_TO_RUN)


@contextmanager
def explaining_refusals(database: Database, grant: str = _GRANT_TO_MIGRATE) -> Iterator[None]:
    """Turns PostgreSQL's refusal of its user into one line that names the grant."""
    try:
        yield
    except sa.exc.ProgrammingError as error:
        if getattr(error.orig, "sqlstate", None) not in (_NO_RIGHT, _NO_SCHEMA):
            raise
        cause = str(error.orig).partition("\n")[0]
        with database.read() as connection:
            raise _refusal(connection, cause, grant) from None


def _refusal(connection: sa.Connection, cause: str, grant: str) -> Unavailable:
    user, schema, owner = connection.execute(
        sa.text("""
            SELECT quote_ident(current_user), quote_ident(coalesce(current_schema(), 'public')), (
                SELECT quote_ident(pg_get_userbyid(relowner)) FROM pg_class
                WHERE oid = to_regclass('alembic_version') AND NOT pg_has_role(relowner, 'USAGE')
            )
        """)
    ).one()
    advice = f"Have an administrator run: {grant.format(user=user, schema=schema)}"
    if owner and grant == _GRANT_TO_MIGRATE:
        advice = f"Only the tables' owner can change them: run this as {owner}"
    return Unavailable(f"PostgreSQL refused the user {user}: {cause}. {advice}")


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
