"""`/generate`, `/classify` and `/answer`."""

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from service.http.bodies import documented, json_body
from service.http.context import parts_of
from service.inference.classification import ClassifyReply, ClassifyRequest
from service.inference.generation import GenerateReply, GenerateRequest
from service.inference.qa import AnswerReply, AnswerRequest
from service.inference.replier import InferenceRequest

router = APIRouter(tags=["inference"])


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
    parts = await parts_of(request)
    body = await json_body(request, parts.settings)
    # Once the body is read, the only message left to receive is the disconnection.
    reply = await parts.dispatcher.infer(form, body, caller_gone=request.receive)
    return Response(to_json(reply), media_type="application/json")
