"""Tensors on the wire: in the JSON, or packed behind it as the binary tensor extension has them."""

import io
import struct
import zlib
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, Field, WithJsonSchema
from pydantic_core import to_json

from everlearn.core.errors import InvalidInput, TooLarge, excerpt
from everlearn.core.settings import Limits
from everlearn.core.validation import Strict
from service.http.adapters.translating import envelope
from service.http.bodies import limited, parsed
from service.runtime.spec import Column, Datatype

JSON_LENGTH = "Inference-Header-Content-Length"

_LENGTH = struct.Struct("<I")
_CODES = {"FP32": "f", "INT64": "q", "BOOL": "?"}
_PADDING = {"BYTES": "", "FP32": 0.0, "INT64": 0}
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class _Open(Strict, json_schema_extra={"additionalProperties": True}):
    parameters: dict[str, Any] = Field(default_factory=dict)


class Input(_Open):
    name: str
    shape: list[int] = Field(description="[n] or [n, 1]", fail_fast=True)
    datatype: Literal["BYTES"]
    data: list[Any] | None = Field(None, description="Texts. Left out where they follow the JSON")


class WantedOutput(_Open):
    name: str


def _array_of(form: type[Strict]) -> WithJsonSchema:
    return WithJsonSchema({"type": "array", "items": form.model_json_schema()})


class InferRequest(_Open):
    id: str | None = None
    inputs: Annotated[list[Any], _array_of(Input)] = Field(
        examples=[[{"name": "act", "shape": [1], "datatype": "BYTES", "data": ["inform(area=north)"]}]]
    )
    outputs: Annotated[list[Any], _array_of(WantedOutput)] = Field(default_factory=list)


class Tensor(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class Output(Tensor):
    data: list[Any]


class InferReply(BaseModel):
    model_name: str
    model_version: str
    id: str = Field(default="", description="The request's, if it had one")
    parameters: dict[str, int]
    outputs: list[Output]


async def read_request(request: Request, limits: Limits) -> tuple[InferRequest, io.BytesIO]:
    """Reads a request's JSON, and the binary data that follows it."""
    body = await limited(request, limits, "max_request_bytes").body()
    body = _decompressed(body, request.headers.get("content-encoding", "identity").lower(), limits)
    length = request.headers.get(JSON_LENGTH, str(len(body)))
    if not (length.isdecimal() and len(length) < 19 and int(length) <= len(body)):
        raise InvalidInput(f"{JSON_LENGTH} must be a count of bytes within the body's {len(body):,}")
    fields = await parsed(request, body[: int(length)])
    request.state.body_bytes = len(body)  # the texts may be in the binary part
    return envelope(InferRequest, fields), io.BytesIO(body[int(length) :])


def texts_of(tensor: Input, packed: io.BytesIO, limits: Limits) -> list[str]:
    """Gives an input's texts, from its JSON or from the next bytes of `packed`."""
    if not tensor.shape or tensor.shape[0] < 1 or tensor.shape[1:] not in ([], [1]):
        raise InvalidInput("the shape must be [n] or [n, 1], with n at least 1")
    if (count := tensor.shape[0]) > limits.max_batch:
        raise TooLarge(f"it has more rows than {limits.cite('max_batch')}")
    if (size := tensor.parameters.get("binary_data_size")) is not None:
        texts = _unpacked(io.BytesIO(_take(packed, size)), count)
    elif tensor.data is None:
        raise InvalidInput("it has neither 'data' nor 'binary_data_size'; shared memory is not supported")
    else:
        texts = [
            row[0] if isinstance(row, list) and len(row) == 1 else row for row in tensor.data[: count + 1]
        ]
    if len(texts) != count or not all(isinstance(text, str) for text in texts):
        raise InvalidInput(f"its data must be as many texts as its shape says, {count}")
    return texts


def output_tensor(name: str, column: Column, replies: Sequence[Any]) -> Output:
    """Collects a column from the replies. Short rankings are padded to the length of the longest."""
    if column.ranked_in is None:
        data = [getattr(reply, column.field) for reply in replies]
        return Output(name=name, datatype=column.datatype, shape=[len(replies)], data=data)
    rankings = [getattr(reply, column.ranked_in) for reply in replies]
    width = max(map(len, rankings))
    data = []
    for ranking in rankings:
        data += [getattr(entry, column.field) for entry in ranking]
        data += [_PADDING[column.datatype]] * (width - len(ranking))
    return Output(name=name, datatype=column.datatype, shape=[len(replies), width], data=data)


def response_with(reply: InferReply, binary: set[str]) -> Response:
    """Encodes a reply, with the outputs named in `binary` packed after the JSON."""
    fields = reply.model_dump(exclude_defaults=True)
    blocks = []
    for output in fields["outputs"]:
        if output["name"] in binary:
            blocks.append(_packed(output["datatype"], output.pop("data")))
            output["parameters"] = {"binary_data_size": len(blocks[-1])}
    text = to_json(fields)
    if not blocks:
        return Response(text, media_type="application/json")
    headers = {JSON_LENGTH: str(len(text))}
    return Response(b"".join([text, *blocks]), headers=headers, media_type="application/octet-stream")


def _decompressed(body: bytes, encoding: str, limits: Limits) -> bytes:
    if encoding == "identity":
        return body
    if encoding not in ("gzip", "deflate"):
        raise InvalidInput(f"Content-Encoding must be gzip or deflate, not {excerpt(encoding)}")
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        body = stream.decompress(body, limits.max_request_bytes + 1)
    except zlib.error:
        raise InvalidInput(f"the body is not valid {encoding}") from None
    if len(body) > limits.max_request_bytes:
        raise TooLarge(f"decompressed, the request has more bytes than {limits.cite('max_request_bytes')}")
    if not stream.eof:
        raise InvalidInput(f"the {encoding} body is cut short")
    return body


def _take(packed: io.BytesIO, size: Any) -> bytes:
    if type(size) is not int or not 0 <= size <= len(packed.getvalue()) - packed.tell():
        raise InvalidInput("its binary data is not as long as it says")
    return packed.read(size)


def _unpacked(block: io.BytesIO, count: int) -> list[str]:
    texts = []
    for index in range(count):
        [length] = _LENGTH.unpack(_take(block, _LENGTH.size))
        try:
            texts.append(_take(block, length).decode())
        except UnicodeDecodeError:
            raise InvalidInput(f"the text at index {index} is not UTF-8") from None
    if block.read(1):
        raise InvalidInput(f"its binary data holds more texts than its shape says, {count}")
    return texts


def _packed(datatype: Datatype, values: list[Any]) -> bytes:
    if datatype == "BYTES":
        return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, values))
    return struct.pack(f"<{len(values)}{_CODES[datatype]}", *values)
