"""The replies of `/keys` and `/whoami`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from everlearn.core.wire.base import Reply, known_values


class Role(StrEnum):
    """What a key may do. Each role may do all that those before it may."""

    INFERENCE = "inference"
    REVIEWER = "reviewer"
    ADMIN = "admin"


_RANKS: dict[str, int] = {role: rank for rank, role in enumerate(Role)}


class Identity(Reply):
    """Who a caller is, and what it may use."""

    id: str | None = Field(description="The first 8 hex digits of the key's SHA-256. Null with no keys")
    name: str | None = Field(description="Null for a key from the settings, and with no keys")
    role: Annotated[str, known_values(Role)]
    models: list[str] | None = Field(description="Null for all models")

    def has_role(self, role: Role) -> bool:
        """Tells whether it has this role or a higher one."""
        return _RANKS.get(self.role, -1) >= _RANKS[role]

    @property
    def is_admin_of_all(self) -> bool:
        return self.role == Role.ADMIN and self.models is None


class Key(Identity):
    """A stored key, without its secret."""

    id: str = Field(description="The first 8 hex digits of the key's SHA-256, as in the audit trail")
    name: str
    created_at: datetime


class NewKey(Key):
    """A key that has just been made."""

    key: str = Field(description="The secret. It is not stored, and can't be shown again", repr=False)
