"""`/hf/{model}`: inference as Hugging Face's `InferenceClient` asks for it."""

from functools import reduce
from operator import or_
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import Field, WithJsonSchema

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.validation import Strict, validated
from everlearn.core.wire.keys import Role
from service.http.access import allow
from service.http.adapters.translating import envelope, permitted_version, replies_to
from service.http.bodies import documented, json_body, json_response
from service.http.context import Context
from service.http.problems import BARE_ERRORS
from service.runtime.kinds import SERVING

router = APIRouter(tags=["adapters"], responses=BARE_ERRORS)

_TASKS = {kind: spec.hugging_face for kind, spec in SERVING.items() if spec.hugging_face}
_INPUT = {"anyOf": [task.input_schema for task in _TASKS.values()]}
_PARAMETERS = {"anyOf": [task.model_json_schema() for task in _TASKS.values()]}
_OUTPUT = reduce(or_, (task.output_type for task in _TASKS.values()))


class HuggingFaceRequest(Strict, json_schema_extra={"additionalProperties": True}):
    inputs: Annotated[Any, WithJsonSchema({"anyOf": [_INPUT, {"type": "array", "items": _INPUT}]})] = Field(
        examples=["my card hasn't arrived"]
    )
    parameters: Annotated[dict[str, Any], WithJsonSchema(_PARAMETERS)] = Field(default_factory=dict)


@router.post("/hf/{model}", response_model=_OUTPUT, openapi_extra=documented(HuggingFaceRequest))
@allow(Role.INFERENCE)
async def hugging_face(request: Request, services: Context, model: str) -> Response:
    """Labels texts, or answers questions, according to the model's kind."""
    limits = services.settings
    form = envelope(HuggingFaceRequest, await json_body(request, limits))
    in_array = isinstance(form.inputs, list)
    inputs = form.inputs if in_array else [form.inputs]
    if len(inputs) > limits.max_batch:
        raise TooLarge(f"there are more inputs than {limits.cite('max_batch')}")
    kind = (await permitted_version(services, model)).kind
    if kind not in _TASKS:
        raise InvalidInput(f"{model!r} is a {kind} model, and this route serves {' and '.join(_TASKS)}")
    if not all(isinstance(given, _TASKS[kind].input_type) for given in inputs):
        raise InvalidInput(f"{model!r} is a {kind} model, so 'inputs' {_TASKS[kind].input_hint}")
    task = validated(_TASKS[kind], form.parameters, "parameter")
    shared = task.model_dump(include={"adaptation", "version", "timeout_ms"}) | {"model": model}
    bodies = [shared | task.request_fields(given, limits) for given in inputs]
    replies = await replies_to(request, SERVING[kind].request, bodies)
    return await json_response(request, task.output(replies, in_array))
