"""`/keys`: make, list and revoke the stored keys. `/whoami` describes the caller's own."""

import logging
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from everlearn.core.errors import NotFound, Unavailable
from everlearn.core.validation import Name, Strict
from everlearn.core.wire.base import Page, known_values
from everlearn.core.wire.keys import Identity, Key, NewKey, Role
from memory_store import keys
from service.http.access import allow, caller
from service.http.bodies import documented, json_form
from service.http.context import Context
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of

log = logging.getLogger(__name__)
router = APIRouter(tags=["keys"])


class KeyRequest(Strict):
    name: Name = Field(description="Who or what uses it. The audit trail shows it")
    role: Annotated[Role, Field(strict=False), known_values(Role)]
    models: list[Name] | None = Field(
        None, min_length=1, max_length=1000, description="They need not exist yet. By default all"
    )


@router.get("/whoami")
@allow(Role.INFERENCE)
async def who_am_i() -> Identity:
    """The role and the models of the key that asks. With no keys, every caller is an admin of all models."""
    return Identity(**caller.get().model_dump(include=set(Identity.model_fields)))


@router.post("/keys", status_code=201, openapi_extra=documented(KeyRequest))
@allow(Role.ADMIN, all_models=True)
def create_key(
    services: Context, response: Response, form: Annotated[KeyRequest, json_form(KeyRequest)]
) -> NewKey:
    """Makes a key, which every server takes from this reply on. Only this reply shows it."""
    has_other_admin = bool(services.settings.admin_keys)
    key = services.store.database.apply(keys.create, form.name, form.role, form.models, has_other_admin)
    try:
        services.watcher.replica.catch_up_everywhere()
    except Unavailable as error:  # an error would lose the key, and the others find it when they next poll
        log.warning("a key is made, but not every server has it yet: %s", error)
    response.headers["Cache-Control"] = "no-store"
    return key


@router.get("/keys")
@allow(Role.ADMIN, all_models=True)
def list_keys(services: Context, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Page[Key]:
    """The stored keys, oldest first. Those in the settings are not among them."""
    start = cursor or 0
    with services.store.database.read() as connection:
        return page_of(list(keys.by_digest(connection).values())[start:], limit, lambda _: start + limit)


@router.delete("/keys/{key_id}", status_code=204)
@allow(Role.ADMIN, all_models=True)
def revoke_key(services: Context, key_id: str) -> None:
    """Answers once no server takes the key any more. Its open streams get nothing further."""
    replica = services.watcher.replica
    try:
        services.store.database.apply(keys.revoke, key_id, bool(services.settings.admin_keys))
    except NotFound:
        replica.catch_up_everywhere()  # this may be the retry of one that did not finish
        raise
    try:
        replica.catch_up_everywhere()
    except Unavailable as error:
        raise Unavailable(f"the key is revoked, but {error}. Send the request again") from None
