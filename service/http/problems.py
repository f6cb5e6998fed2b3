"""Every error leaves as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from everlearn.errors import EverlearnError
from service.inference.batching import CallerGone

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def problem_for(error: EverlearnError) -> Response:
    return _problem(error.status, str(error), _HEADERS.get(error.status), **error.members)


def install_problem_handlers(app: FastAPI) -> None:
    @app.exception_handler(EverlearnError)
    async def ours(_: Request, error: EverlearnError) -> Response:
        return problem_for(error)

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        return _problem(
            error.status_code, f"{request.method} {request.url.path}: {error.detail}", error.headers
        )

    @app.exception_handler(RequestValidationError)
    async def parameters(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _problem(422, f"parameter {first['loc'][-1]!r}: {first['msg']}")

    @app.exception_handler(CallerGone)
    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: Exception) -> Response:
        return Response(status_code=499)  # nobody reads it

    @app.exception_handler(Exception)
    async def bug(_: Request, error: Exception) -> Response:
        return _problem(500, f"the server met {type(error).__name__}; its log has the details")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(body | members, status, headers, media_type="application/problem+json")
