"""Operations that change a model. A second try of any of them can't change it twice."""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from everlearn.client import transport
from everlearn.client.inference import as_list
from everlearn.client.steps import Call, CallbackResult, Caller, Pause, ReplyT, Steps, post
from everlearn.core.errors import (
    Conflict,
    EverlearnError,
    InvalidInput,
    Overloaded,
    TimedOut,
    Unavailable,
)
from everlearn.core.folders import as_one_file
from everlearn.core.wire.base import Page
from everlearn.core.wire.memory import Erasure, Taught
from everlearn.core.wire.models import Model, Version
from everlearn.core.wire.tasks import UNFINISHED, Status, Task

Rows = Iterable[Mapping[str, Any]]
OnProgress = Callable[[Task], object]

_UPLOAD_TIMEOUT = httpx.Timeout(900, connect=10)  # the reply comes once every row is checked and stored
_FIRST_POLL, _SLOWEST_POLL = 0.05, 0.5
_RESTART_SECONDS = 60


class Forgotten(Erasure):
    """What was deleted. `ids` are the examples'."""

    all_listed: bool = True  # False where a lost reply may have named other rows. They are gone all the same


class TaskFailed(EverlearnError):
    """A task that a client waited for was rejected, failed or cancelled."""

    @property
    def task(self) -> Task:
        task: Task = self.members["task"]
        return task


class Learning(Caller):
    def learn(
        self,
        examples: Rows | str | os.PathLike[str],
        name: str | None = None,
        *,
        model: str | None = None,
        kind: str | None = None,
        columns: str | None = None,
        encoding: str | None = None,
        options: Mapping[str, Any] | None = None,
        replace: bool = False,
        stage: bool | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[Task]:
        """Makes a task of rows, or of the file or the folder at a path, and waits for it as `wait` does."""
        fields = {"name": name, "model": model, "kind": kind, "columns": columns, "options": options}
        given: dict[str, Any] = fields | {"mode": "replace" if replace else "add", "stage": stage}
        task = yield from self.send_examples("/tasks", examples, given, encoding, Task, idempotency_key)
        return (yield from self.wait(task, on_progress=on_progress)) if wait else task

    def wait(
        self, task: Task | int, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> Steps[Task]:
        """The task, once it is published or staged. Any other end raises `TaskFailed`."""
        ended = yield from self.poll(lambda: self.task(task), _has_ended, on_progress, timeout)
        if ended is None:
            raise TimedOut(f"task {_id(task)} has not ended within {timeout:g} s, and goes on")
        return _succeeded(ended)

    def poll(
        self,
        read: Callable[[], Steps[ReplyT]],
        has_ended: Callable[[ReplyT], bool],
        on_progress: Callable[[ReplyT], object] | None,
        timeout: float | None = None,
    ) -> Steps[ReplyT | None]:
        """Reads background work until it has ended, through a server's restart too. None past `timeout`."""
        started = answered_at = time.monotonic()
        seen, pause = None, _FIRST_POLL
        while True:
            try:
                latest = yield from read()
            except (Unavailable, Overloaded, TimedOut):
                if time.monotonic() - answered_at > _RESTART_SECONDS:
                    raise
            else:
                if on_progress and latest != seen:
                    yield CallbackResult(on_progress(latest))
                seen, answered_at = latest, time.monotonic()
                if has_ended(latest):
                    return latest
            if timeout is not None and time.monotonic() - started >= timeout:
                return None
            yield Pause(pause)
            pause = min(pause * 1.5, _SLOWEST_POLL)

    def task(self, task: Task | int) -> Steps[Task]:
        """The task as it stands."""
        return self.ask(Call("GET", f"/tasks/{_id(task)}"), Task)

    def cancel(self, task: Task | int) -> Steps[Task]:
        """Stops a task that has not ended."""
        return self.ask(Call("DELETE", f"/tasks/{_id(task)}"), Task)

    def model(self, name: str) -> Steps[Model]:
        """A model's live version, domains and labels."""
        return self.ask(Call("GET", model_path(name)), Model)

    def teach(
        self, examples: Rows, *, model: str | None = None, kind: str | None = None, force: bool = False
    ) -> Steps[Taught]:
        """Stores examples that the very next request uses. A row taught again keeps its id.

        `force` pins a wording even if the verifier refuses it.
        """
        fields = {"model": model, "kind": kind} | ({"force": True} if force else {})
        return self.ask(_post_rows("/memory", examples, fields), Taught)

    def forget(
        self,
        example_id: int | None = None,
        *,
        text: str | None = None,
        contains: str | None = None,
        model: str | None = None,
        dry_run: bool = False,
        purge: bool = False,
    ) -> Steps[Forgotten]:
        """Deletes one example, every one with this `text`, or all that `contains` a phrase.

        `purge` also queues the retraining of the models that learned it: `wait` for each of the `tasks`.
        """
        given = sum(one is not None for one in (example_id, text, contains))
        if given != 1 or (example_id is not None and (model is not None or dry_run or purge)):
            raise InvalidInput("give either an example's id alone, or else `text` or `contains`")
        if example_id is None:
            fields = {"text": text, "contains": contains, "dry_run": dry_run or None, "purge": purge or None}
            named = {name: value for name, value in fields.items() if value is not None}
            call = post("/memory/forget", named | {"model": model})
            forgotten = yield from self.ask(call, Forgotten)
            return forgotten.model_copy(update={"all_listed": dry_run or not call.may_have_applied})
        deleted = yield from self._delete(f"/memory/{int(example_id)}", Forgotten)
        return deleted or Forgotten(ids=[example_id])

    def rollback(self, model: str, *, expected_live: int | None = None) -> Steps[Model]:
        """Makes the live version's parent live."""
        return self._move(model, None, expected_live, {})

    def promote(
        self, model: str, version: int, *, force: bool = False, expected_live: int | None = None
    ) -> Steps[Model]:
        """Makes a version live. One that lacks a later task needs `force`."""
        return self._move(model, version, expected_live, {"force": force})

    def send_examples(
        self,
        route: str,
        examples: Rows | str | os.PathLike[str],
        fields: dict[str, Any],
        encoding: str | None,
        form: type[ReplyT],
        key: str | None = None,
    ) -> Steps[ReplyT]:
        """Posts rows, or the file at a path."""
        if isinstance(examples, str | os.PathLike):
            return self.upload(route, Path(examples), fields | {"encoding": encoding}, form, key)
        call = _post_rows(route, examples, fields, _idempotency_header(key))
        call.arguments["timeout"] = _UPLOAD_TIMEOUT
        return self.ask(call, form)

    def upload(
        self,
        route: str,
        path: Path,
        fields: dict[str, Any],
        form: type[ReplyT],
        key: str | None = None,
        sent_as: str = "",
    ) -> Steps[ReplyT]:
        """Posts a file. Every try has the same idempotency key."""
        headers = _idempotency_header(key)
        data = {
            name: value if isinstance(value, str) else transport.json_bytes(value).decode()
            for name, value in fields.items()
            if value is not None
        }
        with as_one_file(path) as whole, whole.open("rb") as file:
            # httpx streams a file from its start at each try. A pipe can be read only once.
            files = {"file": (sent_as or whole.name, file if file.seekable() else file.read())}
            arguments = {"data": data, "files": files, "headers": headers, "timeout": _UPLOAD_TIMEOUT}
            return (yield from self.ask(Call("POST", route, arguments), form))

    def _move(self, name: str, target: int | None, live: int | None, fields: dict[str, Any]) -> Steps[Model]:
        """Moves the live pointer to `target`, or else to the parent, and only ever away from `live`."""
        if live is None:
            live = (yield from self.model(name)).live_version
        action = "rollback" if target is None else f"versions/{int(target)}/promote"
        call = post(f"{model_path(name)}/{action}", fields | {"expected_live": live})
        try:
            return (yield from self.ask(call, Model))
        except Conflict:
            if call.may_have_applied:  # it may be our own first try that moved it
                model = yield from self.model(name)
                if target is None:
                    target = yield from self._parent(name, live)
                if model.live_version == target:
                    return model
            raise

    def _parent(self, name: str, number: int) -> Steps[int | None]:
        # A page of versions starts after the number that is its cursor.
        call = Call(
            "GET", f"{model_path(name)}/versions", {"params": {"cursor": max(number - 1, 0), "limit": 1}}
        )
        page = yield from self.ask(call, Page[Version])
        return next((version.parent for version in page.items if version.version == number), None)


def model_path(name: str) -> str:
    return f"/models/{quote(name, safe='')}"


def _idempotency_header(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": quote(key or uuid.uuid4().hex, safe=":/@=+")}


def _post_rows(path: str, rows: Rows, fields: dict[str, Any], headers: dict[str, str] | None = None) -> Call:
    listed = as_list(rows, "examples")
    try:
        return post(path, fields | {"examples": listed}, headers)
    except InvalidInput:
        for number, row in enumerate(listed, 1):
            try:
                transport.json_bytes(row)
            except InvalidInput as error:
                raise InvalidInput(f"row {number}: {error}") from None
        raise


def _has_ended(task: Task) -> bool:
    """Tells whether a task has ended. A newer server may know more statuses, but any end has a time."""
    return task.status not in UNFINISHED and task.finished_at is not None


def _succeeded(task: Task) -> Task:
    if task.status not in (Status.PUBLISHED, Status.STAGED):
        cause = f": {task.error}" if task.error else ""
        raise TaskFailed(f"task {task.id} ({task.name!r}) ended as {task.status}{cause}", task=task)
    return task


def _id(task: Task | int) -> int:
    return task.id if isinstance(task, Task) else int(task)
