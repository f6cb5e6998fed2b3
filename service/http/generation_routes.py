"""The route that only generation models have."""

from fastapi import APIRouter

from everlearn.core.errors import InvalidInput
from everlearn.core.wire.base import Page
from service.http.context import Context
from service.http.paging import PAGE_SIZE, Limit
from service.runtime.generation.plain_shapes import PlainShape
from service.runtime.generation.runtime import GenerationRuntime

router = APIRouter(tags=["learning"])


@router.get("/models/{name}/plain")
def list_plain_shapes(services: Context, name: str, limit: Limit = PAGE_SIZE) -> Page[PlainShape]:
    """The acts that fell to plain wording on this server, commonest first: the examples to write next."""
    runtime = services.registry.fetch(name, None).runtime
    if not isinstance(runtime, GenerationRuntime):
        raise InvalidInput(f"{name!r} is not a generation model")
    return Page(items=runtime.plain_shapes.commonest(limit), next=None)
