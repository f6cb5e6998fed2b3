"""A route for each kind of model, such as `/generate`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from everlearn.core.errors import Forbidden
from everlearn.core.wire.inference import InferenceReply
from everlearn.core.wire.keys import Role
from service.http.access import allow, has_role
from service.http.bodies import documented, is_large, json_body, json_response
from service.http.context import services_of
from service.http.problems import problem_for
from service.runtime.base import InferenceRequest
from service.runtime.batching import QueueFull
from service.runtime.dispatch import Caller
from service.runtime.kinds import SERVING


class _DirectRoute(APIRoute):
    """A route that skips the framework's parsing and serializing, since its handler does both."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        return self.endpoint


async def _infer(form: type[InferenceRequest], request: Request) -> Response:
    services = await services_of(request)
    body = await json_body(request, services.settings)
    try:
        return await json_response(request, await permitted_reply(request, form, body))
    except QueueFull as error:
        refusal = problem_for(error, request.scope["path"])
        if error.holds() and not services.settings.log_every_request:
            services.refusals.remember(request.scope, body, refusal, error.holds)
        return refusal


router = APIRouter(tags=["inference"], route_class=_DirectRoute)
for spec in SERVING.values():
    router.post(
        f"/{spec.route}",
        name=spec.route,
        description=spec.description,
        response_model=spec.reply | list[spec.reply],  # type: ignore[name-defined]
        openapi_extra=documented(spec.request, or_array=True),
    )(allow(Role.INFERENCE)(partial(_infer, spec.request)))


async def permitted_reply(
    request: Request, form: type[InferenceRequest], body: Any
) -> InferenceReply | list[InferenceReply]:
    """Asks the dispatcher, within what the caller's key allows. The request's body must have been read."""
    services = await services_of(request)
    opened = ("examples", "full") if has_role(Role.ADMIN) else services.settings.open_to_api_keys
    may_read = has_role(Role.REVIEWER)
    listed = body[: services.settings.max_batch] if isinstance(body, list) else [body]  # more are refused
    requests = [fields for fields in listed if isinstance(fields, dict)]
    if "full" not in opened and any(fields.get("adaptation") == "full" for fields in requests):
        raise Forbidden("full adaptation needs an admin key, or `full` in EVERLEARN_OPEN_TO_API_KEYS")
    # Once the body is read, the only message left to receive is the disconnection.
    reply = await services.dispatcher.infer(form, body, Caller(request.receive, may_read, is_large(request)))
    if may_read or "examples" in opened:
        return reply
    return [one.without_examples() for one in reply] if isinstance(reply, list) else reply.without_examples()
