"""The OpenAPI description: the routes' own, with what all of them share and with examples."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts

from service.http.access import declared_by
from service.http.auth import PROBES
from service.http.problems import PROBLEMS


def install_description(app: FastAPI) -> None:
    app.openapi = cache(lambda: _description(app))  # type: ignore[method-assign]  # FastAPI's documented way


def examples() -> dict[str, dict[str, Any]]:
    found: dict[str, Any] = yaml.safe_load(files(__package__).joinpath("examples.yaml").read_text("utf-8"))
    return found


def _description(app: FastAPI) -> dict[str, Any]:
    described = get_openapi(
        title=app.title,
        version=app.version,
        summary="Dialog models that learn while they serve",
        routes=app.routes,
    )
    components = described["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    shared_errors: dict[str, Any] = {}
    for path, operations in described["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)  # the framework's, which is not what we send
            operation["responses"] = _with_shared_errors(PROBLEMS | operation["responses"], shared_errors)
            if path not in PROBES:
                operation["security"] = [{"key": []}, {}]
    _add_roles(described["paths"], app)
    components["responses"] = dict(sorted(shared_errors.items()))
    for route, example in examples().items():
        method, path = route.split()
        _add_example(described["paths"][path][method.lower()], example)
    return described


def _add_roles(paths: dict[Any, Any], app: FastAPI) -> None:
    for route in iter_route_contexts(app.routes):
        if access := declared_by(route.endpoint):
            for method in route.methods or ():
                operation = paths[route.path_format][method.lower()]
                operation |= {"x-role": access.role} | ({"x-all-models": True} if access.all_models else {})


def _with_shared_errors(responses: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """Moves the error responses into `shared`, and leaves references to them."""
    for status in PROBLEMS:
        [content] = responses[status]["content"].values()
        name = content["schema"]["title"] + status
        shared[name] = responses[status]
        responses[status] = {"$ref": f"#/components/responses/{name}"}
    return dict(sorted(responses.items()))


def _add_example(operation: dict[str, Any], example: dict[str, Any]) -> None:
    for parameter in operation.get("parameters", ()):
        if parameter["name"] in example.get("path", ()):
            parameter["example"] = example["path"][parameter["name"]]
    if "request" in example:
        operation["requestBody"]["content"]["application/json"]["example"] = example["request"]
    if "reply" in example:
        success = operation["responses"][min(operation["responses"])]
        success["content"]["application/json"]["example"] = example["reply"]
