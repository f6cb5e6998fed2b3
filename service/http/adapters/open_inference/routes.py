"""`/v2`: health, metadata and inference."""

import io
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from everlearn.core.errors import InvalidInput, TooLarge, unknown
from everlearn.core.settings import Limits
from everlearn.core.wire.keys import Role
from service.http import health_routes
from service.http.access import allow
from service.http.adapters.open_inference import wire
from service.http.adapters.open_inference.wire import InferReply, InferRequest, Tensor
from service.http.adapters.translating import envelope, permitted_version, replies_to
from service.http.bodies import documented, is_long
from service.http.context import Context, Services, path_id
from service.http.problems import BARE_ERRORS
from service.runtime.kinds import SERVING
from service.runtime.spec import Signature
from service.runtime.turns import Check

router = APIRouter(prefix="/v2", tags=["adapters"], responses=BARE_ERRORS)

# What Triton's, KServe's and MLServer's clients say to servers in general.
_PROTOCOL_PARAMETERS = ("binary_data_output", "timeout", "priority", "content_type", "headers")
_MAX_LISTED = 16
_PACKED = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_INFERENCE: dict[str, Any] = {
    "response_model": InferReply,
    "responses": {
        200: {"description": "JSON, followed by any outputs asked for as binary", "content": _PACKED}
    },
    "openapi_extra": documented(InferRequest),
}


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[Tensor]
    outputs: list[Tensor]


class ModelReadiness(BaseModel):
    name: str
    ready: bool


@router.get("")
@allow(Role.INFERENCE)
async def server_metadata(request: Request) -> ServerMetadata:
    return ServerMetadata(name="everlearn", version=request.app.version, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
async def server_ready(services: Context) -> dict[str, bool]:
    """As `/readyz`."""
    await health_routes.ready(services)
    return {"ready": True}


@router.get("/models/{name}")
@allow(Role.INFERENCE)
async def model_metadata(services: Context, name: str) -> ModelMetadata:
    return await _metadata(services, name, None)


@router.get("/models/{name}/versions/{number}")
@allow(Role.INFERENCE)
async def version_metadata(services: Context, name: str, number: str) -> ModelMetadata:
    return await _metadata(services, name, path_id(number, "version"))


@router.get("/models/{name}/ready")
@allow(Role.INFERENCE)
async def model_ready(services: Context, name: str) -> ModelReadiness:
    """200 if the model is loaded, or can be."""
    await permitted_version(services, name)
    return ModelReadiness(name=name, ready=True)


@router.get("/models/{name}/versions/{number}/ready")
@allow(Role.INFERENCE)
async def version_ready(services: Context, name: str, number: str) -> ModelReadiness:
    await permitted_version(services, name, path_id(number, "version"))
    return ModelReadiness(name=name, ready=True)


@router.post("/models/{name}/infer", **_INFERENCE)
@allow(Role.INFERENCE)
async def model_infer(request: Request, services: Context, name: str) -> Response:
    """Answers each row of the inputs. The body may be compressed, and may use the binary tensor extension."""
    return await _infer(request, services, name, None)


@router.post("/models/{name}/versions/{number}/infer", **_INFERENCE)
@allow(Role.INFERENCE)
async def version_infer(request: Request, services: Context, name: str, number: str) -> Response:
    return await _infer(request, services, name, path_id(number, "version"))


async def _metadata(services: Services, name: str, version: int | None) -> ModelMetadata:
    loaded = await permitted_version(services, name, version)
    signature = SERVING[loaded.kind].open_inference
    return ModelMetadata(
        name=name,
        versions=[str(loaded.version)],
        platform=f"everlearn_{loaded.kind}",
        inputs=[Tensor(name=field, datatype="BYTES", shape=[-1]) for field in signature.inputs],
        outputs=[
            Tensor(name=output, datatype=column.datatype, shape=[-1, -1] if column.ranked_in else [-1])
            for output, column in signature.outputs.items()
        ],
    )


async def _infer(request: Request, services: Services, name: str, version: int | None) -> Response:
    form, packed = await wire.read_request(request, services.settings)
    spec = SERVING[(await permitted_version(services, name, version)).kind]
    signature = spec.open_inference
    shared = _parameters(form.parameters, signature) | {"model": name, "version": version}
    wanted = _wanted_outputs(form, signature)
    rows = _rows(form, packed, signature, services.settings)
    replies = await replies_to(request, spec.request, [shared | row for row in rows])

    def write(_: Check) -> Response:
        reply = InferReply(
            model_name=name,
            model_version=str(replies[0].version),
            id=form.id or "",
            parameters={"memory_revision": min(reply.memory_revision for reply in replies)},
            outputs=[wire.output_tensor(output, signature.outputs[output], replies) for output in wanted],
        )
        return wire.response_with(reply, {output for output, is_binary in wanted.items() if is_binary})

    return await services.dispatcher.in_turns_if(is_long(replies), write)


def _parameters(given: dict[str, Any], signature: Signature) -> dict[str, Any]:
    ours: dict[str, Any] = {}
    microseconds = given.get("timeout")
    if type(microseconds) is int and 0 < microseconds < 2**64:
        ours["timeout_ms"] = microseconds / 1000
    for name, value in given.items():
        if name in signature.lists and isinstance(value, str):
            ours[name] = [entry.strip() for entry in value.split(",", _MAX_LISTED)]
        elif name in signature.parameters:
            ours[name] = value
        elif name not in _PROTOCOL_PARAMETERS and not name.startswith("sequence_"):
            raise InvalidInput(unknown("parameter", name, signature.parameters))
    return ours


def _wanted_outputs(form: InferRequest, signature: Signature) -> dict[str, bool]:
    """Maps each requested output's name to whether it is to be binary."""
    all_binary = form.parameters.get("binary_data_output")
    wanted = {}
    for fields in form.outputs:
        output = envelope(wire.WantedOutput, fields)
        if output.name not in signature.outputs:
            raise InvalidInput(unknown("output", output.name, signature.outputs))
        if output.name in wanted:
            raise InvalidInput(f"output {output.name!r} is asked for twice")
        if output.parameters.keys() & {"classification", "shared_memory_region"}:
            raise InvalidInput(f"output {output.name!r}: class_count and shared memory are not supported")
        wanted[output.name] = output.parameters.get("binary_data", all_binary) is True
    return wanted or dict.fromkeys(signature.outputs, all_binary is True)


def _rows(
    form: InferRequest, packed: io.BytesIO, signature: Signature, limits: Limits
) -> list[dict[str, str]]:
    columns: dict[str, list[str]] = {}
    for fields in form.inputs:
        tensor = envelope(wire.Input, fields)
        if tensor.name not in signature.inputs:
            raise InvalidInput(unknown("input", tensor.name, signature.inputs))
        if tensor.name in columns:
            raise InvalidInput(f"input {tensor.name!r} is given twice")
        try:
            columns[tensor.name] = wire.texts_of(tensor, packed, limits)
        except (InvalidInput, TooLarge) as error:
            raise type(error)(f"input {tensor.name!r}: {error}") from None
    if missing := [name for name in signature.inputs if name not in (*columns, *signature.optional_inputs)]:
        raise InvalidInput(f"input {missing[0]!r} is missing")
    if packed.read(1):
        raise InvalidInput("there is more binary data than the inputs' sizes add up to")
    if len(set(map(len, columns.values()))) > 1:
        raise InvalidInput("the inputs must all have the same number of rows")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
