"""The Python client, with the few more operations that only the commands need."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import RootModel

from everlearn.client.clients import Client
from everlearn.client.learning import model_path
from everlearn.client.steps import Call, ReplyT, Steps, T, post
from everlearn.client.transport import Unreachable
from everlearn.core.errors import Unauthorized, Unavailable
from everlearn.core.wire.base import Page, Reply
from everlearn.core.wire.memory import StoredExample
from everlearn.core.wire.models import Model, Version
from everlearn.core.wire.tasks import Task, TaskList


class _ServedModel(Reply):
    versions: list[str]


class CommandClient(Client):
    """A client whose errors say what to do at a terminal."""

    def __init__(self, url: str, timeout: float) -> None:
        # From the environment alone, since other users can read a command's arguments.
        key = os.environ.get("EVERLEARN_KEY") or os.environ.get("EVERLEARN_ADMIN_KEYS", "").split(",")[0]
        super().__init__(url, key, timeout=timeout)

    def upload(self, file: Path, fields: dict[str, Any], split: bool, sent_as: str = "") -> list[Task]:
        """Queues a file as one task, or with `split` as one for each of its domains."""
        if split:
            return self._run(
                self._operations.upload("/tasks/split", file, fields, TaskList, sent_as=sent_as)
            ).items
        return [self._run(self._operations.upload("/tasks", file, fields, Task, sent_as=sent_as))]

    def retrain(self, model: str, fields: dict[str, Any]) -> Task:
        call = post(f"{model_path(model)}/retrain", fields)
        call.is_idempotent = False
        return self._run(self._operations.ask(call, Task))

    def infer(self, route: str, requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Sends an array of requests, and gives the replies as they came."""
        return self._run(
            self._operations.ask(post(f"/{route}", requests), RootModel[list[dict[str, Any]]])
        ).root

    def served_version(self, model: str) -> int:
        """Finds the version that answers, by the one route that tells an inference key."""
        call = Call("GET", f"/v2{model_path(model)}")
        return int(self._run(self._operations.ask(call, _ServedModel)).versions[0])

    def example(self, example_id: int) -> StoredExample:
        return self._run(self._operations.ask(Call("GET", f"/memory/{example_id}"), StoredExample))

    def examples(self, **filters: Any) -> Iterator[StoredExample]:
        return self._items("/memory", Page[StoredExample], filters)

    def tasks(self, model: str | None) -> Iterator[Task]:
        return self._items("/tasks", Page[Task], {"model": model})

    def models(self) -> Iterator[Model]:
        return self._items("/models", Page[Model], {})

    def versions(self, model: str) -> Iterator[Version]:
        return self._items(f"{model_path(model)}/versions", Page[Version], {})

    def _items(self, path: str, form: type[Page[ReplyT]], filters: dict[str, Any]) -> Iterator[ReplyT]:
        parameters = {name: value for name, value in filters.items() if value is not None}
        while True:
            page = self._run(self._operations.ask(Call("GET", path, {"params": parameters}), form))
            yield from page.items
            if page.next is None:
                return
            parameters["cursor"] = page.next

    def _run(self, steps: Steps[T]) -> T:
        try:
            return super()._run(steps)
        except Unauthorized as error:
            raise Unauthorized(f"{error}; put it in EVERLEARN_KEY") from None
        except Unreachable as error:
            raise Unavailable(f"{error}; run `everlearn serve`, or pass --url") from None
