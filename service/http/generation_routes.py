"""The routes that only generation models have."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from everlearn.core.errors import InvalidInput
from everlearn.core.validation import Strict, validated
from everlearn.core.wire.base import Page
from everlearn.core.wire.keys import Role
from everlearn.core.wire.models import Model, ServedWording
from everlearn.generation.search import Source
from memory_store import generation
from service.http.access import allow
from service.http.bodies import documented, json_body
from service.http.context import Context, Services
from service.http.model_routes import get_model
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of
from service.runtime.generation.plain_shapes import PlainShape
from service.runtime.generation.runtime import GenerationRuntime
from service.runtime.generation.wordings import described

router = APIRouter(tags=["learning"])


class ModelChange(Strict):
    """What an operator may set on a generation model."""

    sources: list[Source] | None = Field(
        None, min_length=1, description="Allowed where a request names none. Null allows all"
    )


async def _model_change(request: Request, services: Context) -> ModelChange:
    """Refuses a body with no `sources`. A form would read that as null, which lifts every restriction."""
    body = await json_body(request, services.settings)
    form = validated(ModelChange, body)
    if "sources" not in body:
        raise InvalidInput("field 'sources' is missing; send null to allow all")
    return form


@router.patch("/models/{name}", openapi_extra=documented(ModelChange))
@allow(Role.ADMIN)
def change_model(services: Context, name: str, form: Annotated[ModelChange, Depends(_model_change)]) -> Model:
    """Sets a generation model's default sources. This server's very next reply keeps to them."""
    services.store.change(generation.set_sources, name, form.sources)
    return get_model(services, name)


@router.get("/models/{name}/wordings")
@allow(Role.REVIEWER)
def list_wordings(
    services: Context,
    name: str,
    source: Source | None = None,
    cursor: Cursor = None,
    limit: Limit = PAGE_SIZE,
) -> Page[ServedWording]:
    """What all servers have served, commonest first, with no quoted value."""
    services.flush_counts()
    start = cursor or 0
    with services.store.database.read() as connection:
        model = generation.generation_model(connection, name)
        found = generation.commonest(connection, model.id, source, start, limit + 1)
    realizer = _runtime(services, name).realizer
    items = [described(served, count, realizer) for served, count in found]
    return page_of(items, limit, lambda _: start + limit)


@router.get("/models/{name}/plain")
@allow(Role.REVIEWER)
def list_plain_shapes(services: Context, name: str, limit: Limit = PAGE_SIZE) -> Page[PlainShape]:
    """The acts that fell to plain wording on this server, commonest first: the examples to write next."""
    return Page(items=_runtime(services, name).plain_shapes.commonest(limit), next=None)


def _runtime(services: Services, name: str) -> GenerationRuntime:
    runtime = services.registry.fetch(name, None).runtime
    if not isinstance(runtime, GenerationRuntime):
        raise InvalidInput(f"{name!r} is not a generation model")
    return runtime
