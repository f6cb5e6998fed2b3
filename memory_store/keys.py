"""Stored keys. Only each one's SHA-256 is kept, which is enough since a key is 256 random bits."""

import hashlib
import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from everlearn.core.errors import Conflict, NotFound, excerpt
from everlearn.core.wire.keys import Key, NewKey, Role
from memory_store import audit
from memory_store.database import in_utc, now
from memory_store.records import from_row
from memory_store.tables import api_keys

ID_DIGITS = 8
_PREFIX = "evl_"  # by which a scanner of secrets can find one


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def by_digest(connection: sa.Connection, lock: bool = False) -> dict[str, Key]:
    """Gives all stored keys, oldest first."""
    query = sa.select(api_keys).order_by(api_keys.c.created_at, api_keys.c.id)
    rows = connection.execute(query.with_for_update() if lock else query)
    return {row.digest: from_row(Key, row, created_at=in_utc(row.created_at)) for row in rows}


def create(
    connection: sa.Connection, name: str, role: Role, models: Sequence[str] | None, has_other_admin: bool
) -> NewKey:
    """Makes a key. `has_other_admin` says whether the settings hold a key that can manage keys."""
    secret = _PREFIX + secrets.token_hex(32)
    digest = digest_of(secret)
    listed = None if models is None else sorted(set(models))
    key = NewKey(id=digest[:ID_DIGITS], name=name, role=role, models=listed, created_at=now(), key=secret)
    if not has_other_admin and not any(one.is_admin_of_all for one in (key, *by_digest(connection).values())):
        raise Conflict(
            "the first key must be an admin of all models: from then on every request needs a key, "
            "and only such a key can make others"
        )
    connection.execute(sa.insert(api_keys).values(digest=digest, **key.model_dump(exclude={"key"})))
    audit.record(connection, "create_key", "", key=key.id, name=name, role=role, models=listed)
    return key


def revoke(connection: sa.Connection, key_id: str, has_other_admin: bool) -> None:
    """Deletes a key, unless that would leave nobody who can manage keys."""
    # All are locked, so that two admins can't each revoke the other.
    others = {key.id: key for key in by_digest(connection, lock=True).values()}
    if (key := others.pop(key_id, None)) is None:
        raise NotFound(f"there is no stored key {excerpt(key_id)}")
    if not has_other_admin and not any(one.is_admin_of_all for one in others.values()):
        raise Conflict(f"{key.name!r} is the last admin of all models; make another before you revoke it")
    connection.execute(sa.delete(api_keys).where(api_keys.c.id == key.id))
    audit.record(connection, "revoke_key", "", key=key.id, name=key.name)
