"""Every error leaves as RFC 9457 problem details, or in the form that an adapter's clients read."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from everlearn.core.errors import EverlearnError
from service.runtime.batching import CallerGone

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_MEDIA_TYPE = "application/problem+json"
_WITH_BARE_ERRORS = ("/v2/", "/hf/")


class ProblemDetails(BaseModel):
    type: str
    title: str
    status: int
    detail: str = Field(description="Names the cause")


class BareError(BaseModel):
    error: str = Field(description="Names the cause")


def _described(form: type[BaseModel], media_type: str) -> dict[Any, dict[str, Any]]:
    content = {media_type: {"schema": form.model_json_schema()}}
    return {
        "4XX": {"description": "The request is refused", "content": content},
        "5XX": {"description": "It can't be answered now", "content": content},
    }


# For the OpenAPI description. A router that names none has the first.
PROBLEMS = _described(ProblemDetails, _MEDIA_TYPE)
BARE_ERRORS = _described(BareError, "application/json")


def problem_for(error: EverlearnError, path: str) -> Response:
    return problem(path, error.status, str(error), _HEADERS.get(error.status), **error.members)


def install_problem_handlers(app: FastAPI) -> None:
    @app.exception_handler(EverlearnError)
    async def ours(request: Request, error: EverlearnError) -> Response:
        return problem_for(error, request.scope["path"])

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        path = request.scope["path"]
        return problem(path, error.status_code, f"{request.method} {path}: {error.detail}", error.headers)

    @app.exception_handler(RequestValidationError)
    async def parameters(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return problem(request.scope["path"], 422, f"parameter {first['loc'][-1]!r}: {first['msg']}")

    @app.exception_handler(CallerGone)
    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: Exception) -> Response:
        return Response(status_code=499)  # nobody reads it

    @app.exception_handler(Exception)
    async def bug(request: Request, error: Exception) -> Response:
        detail = f"the server met {type(error).__name__}; its log has the details"
        return problem(request.scope["path"], 500, detail)


def problem(
    path: str, status: int, detail: str, headers: Mapping[str, str] | None = None, /, **members: Any
) -> Response:
    """Makes an error's response, in the form that the clients of this path read."""
    if f"{path}/".startswith(_WITH_BARE_ERRORS):
        return JSONResponse({"error": detail}, status, headers)
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(body | members, status, headers, media_type=_MEDIA_TYPE)
