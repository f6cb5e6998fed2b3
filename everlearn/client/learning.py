"""Operations that change a model. Each is put so that a second try can't change it twice."""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from everlearn.client import transport
from everlearn.client.addresses import model_path
from everlearn.client.inference import several
from everlearn.client.replies import Forgotten, TaskFailed
from everlearn.client.steps import Call, Caller, Pause, Steps, Tell, post
from everlearn.core.errors import Conflict, InvalidInput, NotFound, Overloaded, TimedOut, Unavailable
from everlearn.core.wire.base import Page
from everlearn.core.wire.memory import Taught
from everlearn.core.wire.models import Model, Version
from everlearn.core.wire.tasks import UNFINISHED, Status, Task

Rows = Iterable[Mapping[str, Any]]
OnProgress = Callable[[Task], object]

_UPLOAD_TIMEOUT = httpx.Timeout(900, connect=10)  # the reply comes once every row is checked and stored
_FIRST_POLL, _SLOWEST_POLL = 0.05, 0.5
_RESTART_SECONDS = 60


class Learning(Caller):
    def learn(
        self,
        examples: Rows | str | os.PathLike[str],
        name: str | None = None,
        *,
        model: str | None = None,
        kind: str | None = None,
        columns: str | None = None,
        options: Mapping[str, Any] | None = None,
        replace: bool = False,
        stage: bool | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[Task]:
        """Makes a task of rows, or of the file at a path, and waits for it as `wait` does."""
        headers = {"Idempotency-Key": quote(idempotency_key or uuid.uuid4().hex, safe=":/@=+")}
        fields = {"name": name, "model": model, "kind": kind, "columns": columns, "options": options}
        given: dict[str, Any] = fields | {"mode": "replace" if replace else "add", "stage": stage}
        if isinstance(examples, str | os.PathLike):
            task = yield from self._upload(Path(examples), given, headers)
        else:
            call = _post_rows("/tasks", examples, given, headers)
            call.arguments["timeout"] = _UPLOAD_TIMEOUT
            task = yield from self._ask(call, Task)
        return (yield from self.wait(task, on_progress=on_progress)) if wait else task

    def wait(
        self, task: Task | int, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> Steps[Task]:
        """The task, once it is published or staged. Any other end raises `TaskFailed`."""
        started = heard_at = time.monotonic()
        seen, pause = None, _FIRST_POLL
        while True:
            try:
                latest = yield from self.task(task)
            except (Unavailable, Overloaded, TimedOut):
                if time.monotonic() - heard_at > _RESTART_SECONDS:
                    raise
            else:
                if on_progress and latest != seen:
                    yield Tell(on_progress(latest))
                seen, heard_at = latest, time.monotonic()
                if _has_ended(latest):
                    return _succeeded(latest)
            if timeout is not None and time.monotonic() - started >= timeout:
                raise TimedOut(f"task {_id(task)} has not ended within {timeout:g} s, and goes on")
            yield Pause(pause)
            pause = min(pause * 1.5, _SLOWEST_POLL)

    def task(self, task: Task | int) -> Steps[Task]:
        """The task as it stands."""
        return self._ask(Call("GET", f"/tasks/{_id(task)}"), Task)

    def cancel(self, task: Task | int) -> Steps[Task]:
        """Stops a task that has not ended."""
        return self._ask(Call("DELETE", f"/tasks/{_id(task)}"), Task)

    def model(self, name: str) -> Steps[Model]:
        """A model's live version, domains and labels."""
        return self._ask(Call("GET", model_path(name)), Model)

    def teach(self, examples: Rows, *, model: str | None = None, kind: str | None = None) -> Steps[Taught]:
        """Stores examples that the very next request uses. A row taught again keeps its id."""
        return self._ask(_post_rows("/memory", examples, {"model": model, "kind": kind}), Taught)

    def forget(
        self, example_id: int | None = None, *, text: str | None = None, model: str | None = None
    ) -> Steps[Forgotten]:
        """Deletes one example, or every one with this text, from one model or from all."""
        if (example_id is None) == (text is None) or (text is None and model is not None):
            raise InvalidInput("give either an example's id, or a text and perhaps a model")
        if example_id is None:
            call = post("/memory/forget", {"text": text, "model": model})
            forgotten = yield from self._ask(call, Forgotten)
            return forgotten.model_copy(update={"all_listed": not call.in_doubt})
        call = Call("DELETE", f"/memory/{int(example_id)}")
        try:
            return (yield from self._ask(call, Forgotten))
        except NotFound:
            if not call.in_doubt:
                raise
            return Forgotten(ids=[example_id])

    def rollback(self, model: str, *, expected_live: int | None = None) -> Steps[Model]:
        """Makes the live version's parent live."""
        return self._move(model, None, expected_live, {})

    def promote(
        self, model: str, version: int, *, force: bool = False, expected_live: int | None = None
    ) -> Steps[Model]:
        """Makes a version live. One that lacks a later task needs `force`."""
        return self._move(model, version, expected_live, {"force": force})

    def _upload(self, path: Path, fields: dict[str, Any], headers: dict[str, str]) -> Steps[Task]:
        form = {
            name: value if isinstance(value, str) else transport.encoded(value).decode()
            for name, value in fields.items()
            if value is not None
        }
        with path.open("rb") as file:
            # httpx streams a file from its start at each try. A pipe can be read only once.
            files = {"file": (path.name, file if file.seekable() else file.read())}
            arguments = {"data": form, "files": files, "headers": headers, "timeout": _UPLOAD_TIMEOUT}
            return (yield from self._ask(Call("POST", "/tasks", arguments), Task))

    def _move(self, name: str, target: int | None, live: int | None, fields: dict[str, Any]) -> Steps[Model]:
        """Moves the live pointer to `target`, or else to the parent, and only ever away from `live`."""
        if live is None:
            live = (yield from self.model(name)).live_version
        action = "rollback" if target is None else f"versions/{int(target)}/promote"
        call = post(f"{model_path(name)}/{action}", fields | {"expected_live": live})
        try:
            return (yield from self._ask(call, Model))
        except Conflict:
            if call.in_doubt:  # it may be our own first try that moved it
                model = yield from self.model(name)
                if model.live_version == (
                    (yield from self._parent(name, live)) if target is None else target
                ):
                    return model
            raise

    def _parent(self, name: str, number: int) -> Steps[int | None]:
        parameters: dict[str, str] = {}
        while True:
            call = Call("GET", f"{model_path(name)}/versions", {"params": parameters})
            page = yield from self._ask(call, Page[Version])
            parents = {version.version: version.parent for version in page.items}
            if number in parents or page.next is None:
                return parents.get(number)
            parameters = {"cursor": page.next}


def _post_rows(path: str, rows: Rows, fields: dict[str, Any], headers: dict[str, str] | None = None) -> Call:
    listed = several(rows, "examples")
    try:
        return post(path, fields | {"examples": listed}, headers)
    except InvalidInput:
        for number, row in enumerate(listed, 1):
            try:
                transport.encoded(row)
            except InvalidInput as error:
                raise InvalidInput(f"row {number}: {error}") from None
        raise


def _has_ended(task: Task) -> bool:
    """A newer server may know more statuses, but any end has a time."""
    return task.status not in UNFINISHED and task.finished_at is not None


def _succeeded(task: Task) -> Task:
    if task.status not in (Status.PUBLISHED, Status.STAGED):
        cause = f": {task.error}" if task.error else ""
        raise TaskFailed(f"task {task.id} ({task.name!r}) ended as {task.status}{cause}", task=task)
    return task


def _id(task: Task | int) -> int:
    return task.id if isinstance(task, Task) else int(task)
