"""`/generate`, `/classify` and `/answer`."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json

from everlearn.core.errors import Forbidden
from service.http.auth import is_admin
from service.http.bodies import documented, json_body
from service.http.context import parts_of
from service.runtime.base import InferenceReply, InferenceRequest
from service.runtime.classification import ClassifyReply, ClassifyRequest
from service.runtime.generation import GenerateReply, GenerateRequest
from service.runtime.qa import AnswerReply, AnswerRequest


class _DirectRoute(APIRoute):
    """These read their own request and write their own reply, so the framework need do neither."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        return self.endpoint


router = APIRouter(tags=["inference"], route_class=_DirectRoute)


@router.post(
    "/generate",
    response_model=GenerateReply | list[GenerateReply],
    openapi_extra=documented(GenerateRequest, or_array=True),
)
async def generate(request: Request) -> Response:
    """Turns a dialog act into a sentence."""
    return await _infer(GenerateRequest, request)


@router.post(
    "/classify",
    response_model=ClassifyReply | list[ClassifyReply],
    openapi_extra=documented(ClassifyRequest, or_array=True),
)
async def classify(request: Request) -> Response:
    """Labels a text."""
    return await _infer(ClassifyRequest, request)


@router.post(
    "/answer",
    response_model=AnswerReply | list[AnswerReply],
    openapi_extra=documented(AnswerRequest, or_array=True),
)
async def answer(request: Request) -> Response:
    """Finds the answer to a question in a passage."""
    return await _infer(AnswerRequest, request)


async def _infer(form: type[InferenceRequest], request: Request) -> Response:
    body = await json_body(request, (await parts_of(request)).settings)
    return Response(to_json(await permitted_reply(request, form, body)), media_type="application/json")


async def permitted_reply(
    request: Request, form: type[InferenceRequest], body: Any
) -> InferenceReply | list[InferenceReply]:
    """The dispatcher's reply, as far as the caller's key allows. The request must have been read."""
    parts = await parts_of(request)
    opened = ("examples", "full") if is_admin.get() else parts.settings.open_to_api_keys
    requests = [fields for fields in (body if isinstance(body, list) else [body]) if isinstance(fields, dict)]
    if "full" not in opened and any(fields.get("adaptation") == "full" for fields in requests):
        raise Forbidden("full adaptation needs an admin key, or `full` in EVERLEARN_OPEN_TO_API_KEYS")
    # Once the body is read, the only message left to receive is the disconnection.
    reply = await parts.dispatcher.infer(form, body, caller_gone=request.receive)
    if "examples" in opened:
        return reply
    return list(map(_without_examples, reply)) if isinstance(reply, list) else _without_examples(reply)


def _without_examples(reply: InferenceReply) -> InferenceReply:
    if not (neighbours := getattr(reply, "neighbours", None)):
        return reply
    return reply.model_copy(
        update={"neighbours": [one.model_copy(update={"example": None}) for one in neighbours]}
    )
