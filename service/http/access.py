"""Which keys may call a route. One that declares nothing is closed to all but an admin of all models.

`allow` only lets a key in. What it then sees is limited by `memory_store.scope`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from everlearn.core.errors import Forbidden
from everlearn.core.wire.keys import Identity, Role
from memory_store import audit, scope

EndpointT = TypeVar("EndpointT")

_ATTRIBUTE = "everlearn_access"
_NOBODY = Identity(id=None, name=None, role=Role.INFERENCE, models=[])
caller: ContextVar[Identity] = ContextVar("caller", default=_NOBODY)


@dataclass(frozen=True)
class Access:
    """The least that a key must have."""

    role: Role
    all_models: bool

    def check(self, identity: Identity) -> None:
        if not identity.has_role(self.role):
            raise Forbidden(
                f"this needs a key with the role {self.role}, or one of EVERLEARN_ADMIN_KEYS; "
                f"this key's role is {identity.role}"
            )
        if self.all_models and identity.models is not None:
            raise Forbidden("this needs a key for all models, and this key is for some")


CLOSED = Access(Role.ADMIN, all_models=True)


def allow(role: Role, all_models: bool = False) -> Callable[[EndpointT], EndpointT]:
    """Opens a route's function to this role and those above it. `all_models` keeps scoped keys out."""

    def declare(endpoint: EndpointT) -> EndpointT:
        setattr(endpoint, _ATTRIBUTE, Access(role, all_models))
        return endpoint

    return declare


def declared_by(endpoint: object) -> Access | None:
    return getattr(endpoint, _ATTRIBUTE, None)


def has_role(role: Role) -> bool:
    """Tells whether the current caller has this role or a higher one."""
    return caller.get().has_role(role)


@contextmanager
def acting_as(identity: Identity, actor: str) -> Iterator[None]:
    """Gives the work within it a caller: its role, its models, and its name in the audit trail."""
    earlier_caller, earlier_actor = caller.set(identity), audit.actor.set(actor)
    try:
        with scope.limited_to(identity.models):
            yield
    finally:
        caller.reset(earlier_caller)
        audit.actor.reset(earlier_actor)
