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
    "EvaluatedRow",
    "Evaluation",
    "EvaluationFailed",
    "EverlearnError",
    "Forbidden",
    "Forgotten",
    "Generation",
    "Identity",
    "InvalidInput",
    "Key",
    "Model",
    "NewKey",
    "NotFound",
    "Overloaded",
    "ServedWording",
    "Task",
    "TaskFailed",
    "Taught",
    "TimedOut",
    "TooLarge",
    "Traffic",
    "Unauthorized",
    "Unavailable",
]

if TYPE_CHECKING:
    from everlearn.client.clients import AsyncClient, Client
    from everlearn.client.convlab_nlg import ConvLabNLG
    from everlearn.client.evaluating import EvaluationFailed
    from everlearn.client.learning import Forgotten, TaskFailed
    from everlearn.core.wire.evaluations import EvaluatedRow, Evaluation
    from everlearn.core.wire.inference import Answer, Classification, Generation
    from everlearn.core.wire.keys import Identity, Key, NewKey
    from everlearn.core.wire.memory import Taught
    from everlearn.core.wire.models import Model, ServedWording
    from everlearn.core.wire.tasks import Task
    from everlearn.core.wire.traffic import Traffic
else:
    _MODULES = {
        "client.clients": ("AsyncClient", "Client"),
        "client.convlab_nlg": ("ConvLabNLG",),
        "client.evaluating": ("EvaluationFailed",),
        "client.learning": ("Forgotten", "TaskFailed"),
        "core.wire.evaluations": ("EvaluatedRow", "Evaluation"),
        "core.wire.inference": ("Answer", "Classification", "Generation"),
        "core.wire.keys": ("Identity", "Key", "NewKey"),
        "core.wire.memory": ("Taught",),
        "core.wire.models": ("Model", "ServedWording"),
        "core.wire.tasks": ("Task",),
        "core.wire.traffic": ("Traffic",),
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"everlearn.{module}"), name)
        raise AttributeError(f"module 'everlearn' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
