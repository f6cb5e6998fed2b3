"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from everlearn.core.errors import DatabaseUnavailable, InvalidInput, Unavailable

_SCRUB_SECONDS, _TRIM_SECONDS = 30, 0.25  # to wait for readers, which keep SQLite's log in use
_LOCK_SECONDS = 60
_LOCK_POLL_SECONDS = 0.11  # SQLite has no queue for its lock: a waiting writer asks again every 0.1 s
_FROZEN_SECONDS = 60
# A failover may send no reset, and the system's own timeouts would hold a request for a quarter of an hour.
_CONNECTION_DEFAULTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "client_encoding": "utf8",
}
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
_READ_ONLY = "25006"
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
T = TypeVar("T")
P = ParamSpec("P")
MAX_ID = 2**63 - 1
Connection = sa.Connection  # for those that only pass one on


class Database:
    """SQLite or PostgreSQL. An outage of either is raised as `DatabaseUnavailable`."""

    def __init__(self, url: str | sa.URL) -> None:
        self._engine = _engine(url)
        self.embedded = self._engine.dialect.name == "sqlite"

    def read(self) -> AbstractContextManager[sa.Connection]:
        """Starts a transaction that sees one moment throughout."""
        return self._transaction({} if self.embedded else {"isolation_level": "REPEATABLE READ"})

    def write(self) -> AbstractContextManager[sa.Connection]:
        """Starts a transaction that commits on leaving. Only on SQLite is it the sole writer."""
        return self._transaction({"will_write": True})

    def apply(
        self, change: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Makes one change in a transaction of its own."""
        with self.write() as connection:
            end_if_frozen(connection, _FROZEN_SECONDS)
            return change(connection, *args, **kwargs)

    def let_others_write(self) -> None:
        """Pauses between the transactions of a long piece of work."""
        if self.embedded:
            time.sleep(_LOCK_POLL_SECONDS)

    def scrub(self) -> None:
        """Empties SQLite's log after a deletion, since it holds the deleted rows. Raises if it can't."""
        if not self.embedded:
            return
        try:
            is_empty = self._empty_log(_SCRUB_SECONDS)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"SQLite's log still holds deleted text: {error}") from None
        if not is_empty:
            raise Unavailable(
                "SQLite's log still holds deleted text, since a long read such as an export uses it"
            )

    def trim_log(self) -> None:
        """Empties SQLite's log if that can be done now, which gives its room back."""
        if self.embedded:
            with suppress(sqlite3.OperationalError):
                self._empty_log(_TRIM_SECONDS)

    def vacuum(self, *tables: sa.Table) -> None:
        """Clears out the dead rows of these tables.

        SQLite overwrites a deleted row, but not a copy that was left when the row once moved to another page.
        So its whole file is written anew. Call `scrub` afterwards.
        """
        try:
            if self.embedded:
                with closing(sqlite3.connect(self._file, timeout=_LOCK_SECONDS)) as connection:
                    connection.execute("VACUUM")
            else:
                with self._transaction({"isolation_level": "AUTOCOMMIT"}) as shared:
                    shared.exec_driver_sql(f"VACUUM {', '.join(table.name for table in tables)}")
        except sqlite3.OperationalError as error:
            self.trim_log()
            raise Unavailable(
                f"SQLite's file may hold deleted text, and can't be rewritten: {error}"
            ) from None

    def room(self, connection: sa.Connection) -> int:
        """Gives the bytes that SQLite can still store, with room kept to move its log into its file."""
        free_pages, page_size = (
            connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("freelist_count", "page_size")
        )
        logged = Path(f"{self._file}-wal").stat().st_size
        return int(shutil.disk_usage(self._file).free + free_pages * page_size - logged)

    def close(self) -> None:
        self._engine.dispose()

    @property
    def _file(self) -> str:
        return str(self._engine.url.database)

    def _empty_log(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        # With no wait inside SQLite, which would hold all writers up for as long as any reader stays.
        with closing(sqlite3.connect(self._file, timeout=0)) as connection:
            while time.monotonic() < deadline:
                try:
                    if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        return True
                except sqlite3.OperationalError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                        raise
                time.sleep(0.05)
        return False

    @contextmanager
    def _transaction(self, options: dict[str, Any]) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection, connection.execution_options(**options).begin():
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            if not isinstance(error, _OUTAGES) and not getattr(error, "connection_invalidated", False):
                raise
            original = getattr(error, "orig", error)
            if getattr(original, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                self.trim_log()  # what the transaction wrote would keep the disk full
            cause = str(original).partition("\n")[0]
            raise DatabaseUnavailable(f"the database can't be used: {cause}") from error


def end_if_frozen(connection: sa.Connection, seconds: float) -> None:
    """Has PostgreSQL end this transaction if its process stands still, so that its locks hold nobody up."""
    if connection.dialect.name == "postgresql":
        timeout = str(int(1000 * max(seconds, 1)))
        connection.execute(
            sa.select(sa.func.set_config("idle_in_transaction_session_timeout", timeout, True))
        )


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """Starts an INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def now() -> datetime:
    return datetime.now(UTC)


def shared_now(connection: sa.Connection) -> datetime:
    """Reads the database's clock, on which all servers agree."""
    if connection.dialect.name == "sqlite":
        return now()
    return in_utc(connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one())


def in_utc(moment: datetime) -> datetime:
    """Gives a stored time its zone, which SQLite does not keep."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def newest_first(
    query: sa.Select[*tuple[Any, ...]], ids: sa.Column[int], before: int | None, limit: int
) -> sa.Select[*tuple[Any, ...]]:
    """Cuts a query down to one page of rows, with ids below `before`."""
    return query.where(sa.true() if before is None else ids < before).order_by(ids.desc()).limit(limit)


def chunks(items: Sequence[T], size: int = 2_000) -> Iterator[Sequence[T]]:
    """Cuts a list into parts, since both databases limit the parameters of one statement."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _engine(url: str | sa.URL) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput(
            "EVERLEARN_DATABASE_URL is not a URL such as postgresql://user@host/name"
        ) from None
    if parsed.get_backend_name() == "sqlite":
        return _sqlite_engine(parsed)
    if parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise InvalidInput("EVERLEARN_DATABASE_URL must start with sqlite:// or postgresql://")
    try:
        engine = sa.create_engine(
            parsed.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **parsed.query}),
            # A pooler may give each transaction another connection, which lacks the prepared statement.
            connect_args={"prepare_threshold": None},
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise Unavailable("PostgreSQL needs a driver: run `pip install 'psycopg[binary]'`") from None

    @sa.event.listens_for(engine, "handle_error")
    def leave_a_demoted_server(context: sa.engine.ExceptionContext) -> None:
        # After a failover it still answers pings, so the pool would keep its connections for good.
        if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
            context.is_disconnect = True

    return engine


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    if url.database in (None, "", ":memory:"):
        raise InvalidInput("EVERLEARN_DATABASE_URL must name a file, since the learner is another process")
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise Unavailable(
            f"Python has SQLite {sqlite3.sqlite_version}; Everlearn needs 3.35 or later, or PostgreSQL"
        )
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    engine = sa.create_engine(
        url, connect_args={"timeout": _LOCK_SECONDS}, max_overflow=-1, hide_parameters=True
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver would begin late, and not at all for schema changes
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A transaction that reads first and writes later fails at once if another wrote in between.
        will_write = connection.get_execution_options().get("will_write")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if will_write else "BEGIN")

    return engine
