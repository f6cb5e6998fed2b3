"""What the adapters share: a list of replies for a list of requests, and a lenient reading of bodies."""

from typing import Any

from fastapi import Request

from everlearn.core.validation import StrictT, validated
from everlearn.core.wire.keys import Role
from service.http.access import has_role
from service.http.context import Services
from service.http.inference_routes import permitted_reply
from service.runtime.base import InferenceRequest
from service.runtime.registry import LoadedVersion


async def replies_to(
    request: Request, form: type[InferenceRequest], bodies: list[dict[str, Any]]
) -> list[Any]:
    """Gives a reply for each body. A lone one is not sent as an array, so that its errors name no index."""
    reply = await permitted_reply(request, form, bodies[0] if len(bodies) == 1 else bodies)
    return reply if isinstance(reply, list) else [reply]


async def permitted_version(services: Services, name: str, number: int | None = None) -> LoadedVersion:
    """Finds a version. If there is none, an inference key is not told which models there are."""
    return await services.dispatcher.version(name, number, has_role(Role.REVIEWER))


def envelope(form: type[StrictT], fields: Any) -> StrictT:
    """Validates a form but ignores unknown fields, since other protocols grow and gateways add fields."""
    if isinstance(fields, dict):
        fields = {name: fields[name] for name in form.model_fields if name in fields}
    return validated(form, fields)
