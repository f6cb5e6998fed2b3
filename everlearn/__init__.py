"""Everlearn: a server for dialog systems that keeps learning while it serves.

The names here are its Python client. Each is imported when it is first used, so that this import is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from everlearn.core.errors import (
    Conflict,
    EverlearnError,
    Forbidden,
    InvalidInput,
    NotFound,
    Overloaded,
    TimedOut,
    TooLarge,
    Unauthorized,
    Unavailable,
)

__all__ = [
    "Answer",
    "AsyncClient",
    "Classification",
    "Client",
    "Conflict",
    "ConvLabNLG",
    "EverlearnError",
    "Forbidden",
    "Forgotten",
    "Generation",
    "InvalidInput",
    "Model",
    "NotFound",
    "Overloaded",
    "Task",
    "TaskFailed",
    "Taught",
    "TimedOut",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]

if TYPE_CHECKING:
    from everlearn.client.clients import AsyncClient, Client
    from everlearn.client.convlab_nlg import ConvLabNLG
    from everlearn.client.replies import (
        Answer,
        Classification,
        Forgotten,
        Generation,
        Model,
        Task,
        TaskFailed,
        Taught,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'everlearn' has no attribute {name!r}")
        home = {"Client": "clients", "AsyncClient": "clients", "ConvLabNLG": "convlab_nlg"}.get(
            name, "replies"
        )
        return getattr(import_module(f"everlearn.client.{home}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
