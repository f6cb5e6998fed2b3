"""The public surface, as lines that a later release may add to but must keep."""

import inspect

import typer.main
from pydantic import BaseModel

import everlearn
from everlearn.core.settings import Settings
from everlearn.kinds import KINDS
from service.cli import app
from tests.service.test_openapi import COMMITTED


def surface():
    settings = [f"setting EVERLEARN_{name.upper()}" for name in Settings.model_fields]
    options = [f"option {kind} {name}" for kind, spec in KINDS.items() for name in spec.options.model_fields]
    return sorted(
        {*_python(), *_commands(typer.main.get_command(app), "everlearn"), *_routes(), *settings, *options}
    )


def _python():
    for name in everlearn.__all__:
        value = getattr(everlearn, name)
        yield f"python {name}"
        if issubclass(value, Exception):
            yield from (f"python {name} is {base.__name__}" for base in value.__mro__[1:-2])
        elif issubclass(value, BaseModel):
            yield from (f"python {name} has {field}" for field in value.model_fields)
        else:
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if method == "__init__" or not method.startswith("_"):
                    yield from _signature(f"python {name}.{method}", function)


def _signature(title, function):
    given = list(inspect.signature(function).parameters.values())[1:]
    named = [one for one in given if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
    yield f"{title} needs ({', '.join(one.name for one in named if one.default is one.empty)})"
    for place, one in enumerate(named):
        yield f"{title} takes {one.name}" + ("" if one.kind is one.KEYWORD_ONLY else f" at {place}")


def _commands(command, title):
    yield f"command {title}"
    for parameter in command.params:
        yield from (f"command {title} takes {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{title} {name}")


def _routes():
    for path, operations in COMMITTED["paths"].items():
        for method, operation in operations.items():
            yield (title := f"route {method.upper()} {path}")
            yield from (f"{title} takes {one['name']}" for one in operation.get("parameters", ()))
            yield from (f"{title} takes {name}" for name in _fields(operation.get("requestBody", {})))
            replies = [reply for status, reply in operation["responses"].items() if status.startswith("2")]
            yield from (f"{title} gives {name}" for name in _fields(replies))


def _fields(described, within=()):
    """Every property below this part of the description, by its path."""
    if isinstance(described, list):
        for part in described:
            yield from _fields(part, within)
    elif isinstance(described, dict):
        if (reference := described.get("$ref")) and reference not in within:
            yield from _fields(
                COMMITTED["components"]["schemas"][reference.split("/")[-1]], (*within, reference)
            )
        for name, inner in described.get("properties", {}).items():
            yield name
            yield from (f"{name}.{deeper}" for deeper in _fields(inner, within))
        others = [part for key, part in described.items() if key not in ("properties", "example", "examples")]
        yield from _fields(others, within)
