"""The running servers, so that one can ask the others to catch up with SQL and know when they have."""

from collections.abc import Mapping
from datetime import timedelta

import sqlalchemy as sa

from memory_store.database import shared_now, upsert
from memory_store.tables import replicas


def renew(connection: sa.Connection, name: str, seconds: float) -> None:
    """Counts the server as running for that much longer."""
    expiry = {"expires_at": shared_now(connection) + timedelta(seconds=seconds)}
    insert = upsert(connection, replicas).values(name=name, asked=0, answered=0, **expiry)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=expiry))


def leave(connection: sa.Connection, name: str) -> None:
    connection.execute(sa.delete(replicas).where(replicas.c.name == name))


def ask_others(connection: sa.Connection, name: str) -> dict[str, int]:
    """Asks each other server to catch up, and gives the number of its request. Drops those that have died."""
    # Locked in order, so that two that ask at once can't wait for each other.
    connection.execute(sa.select(replicas.c.name).order_by(replicas.c.name).with_for_update())
    connection.execute(sa.delete(replicas).where(replicas.c.expires_at < shared_now(connection)))
    asking = sa.update(replicas).where(replicas.c.name != name).values(asked=replicas.c.asked + 1)
    return {
        row.name: row.asked for row in connection.execute(asking.returning(replicas.c.name, replicas.c.asked))
    }


def open_request(connection: sa.Connection, name: str) -> int | None:
    """Gives the number of the latest request to this server, unless it has been answered."""
    is_open = (replicas.c.name == name) & (replicas.c.asked > replicas.c.answered)
    number: int | None = connection.scalar(sa.select(replicas.c.asked).where(is_open))
    return number


def answer(connection: sa.Connection, name: str, number: int) -> None:
    own = (replicas.c.name == name) & (replicas.c.asked >= number)
    connection.execute(sa.update(replicas).where(own).values(answered=number))


def behind(connection: sa.Connection, requests: Mapping[str, int]) -> list[str]:
    """Names the running servers that have not answered these requests."""
    running = sa.select(replicas).where(replicas.c.expires_at >= shared_now(connection))
    return [row.name for row in connection.execute(running) if row.answered < requests.get(row.name, 0)]
