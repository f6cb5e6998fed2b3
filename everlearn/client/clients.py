"""`Client` and `AsyncClient`: the same operations, carried out by blocking or by awaiting."""

import asyncio
import inspect
import time
from collections.abc import Callable, Coroutine
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, cast

import httpx

from everlearn.client import transport
from everlearn.client.curating import Curating
from everlearn.client.evaluating import Evaluating
from everlearn.client.generation import Wordings
from everlearn.client.inference import Inference
from everlearn.client.keys import Keys
from everlearn.client.steps import Call, CallbackResult, Pause, Steps, T

P = ParamSpec("P")


class _Operations(Inference, Keys, Curating, Evaluating, Wordings):
    pass


def _blocking(
    operation: Callable[Concatenate[_Operations, P], Steps[T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(operation)
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(operation(self._operations, *args, **kwargs))

    return method


def _awaited(
    operation: Callable[Concatenate[_Operations, P], Steps[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(operation)
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(operation(self._operations, *args, **kwargs))

    return method


class Client:
    """Talks to an Everlearn server. Threads may share one.

    `url` and `key` default to `EVERLEARN_URL` and `EVERLEARN_KEY`. `timeout` is for each try, in seconds.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float | None = 60, retries: int = 4
    ) -> None:
        self._http = httpx.Client(**transport.connection(url, key, timeout))
        self._operations = _Operations(retries)

    generate = _blocking(_Operations.generate)
    generate_many = _blocking(_Operations.generate_many)
    classify = _blocking(_Operations.classify)
    classify_many = _blocking(_Operations.classify_many)
    answer = _blocking(_Operations.answer)
    answer_many = _blocking(_Operations.answer_many)
    learn = _blocking(_Operations.learn)
    wait = _blocking(_Operations.wait)
    task = _blocking(_Operations.task)
    cancel = _blocking(_Operations.cancel)
    teach = _blocking(_Operations.teach)
    forget = _blocking(_Operations.forget)
    whoami = _blocking(_Operations.whoami)
    create_key = _blocking(_Operations.create_key)
    list_keys = _blocking(_Operations.list_keys)
    revoke_key = _blocking(_Operations.revoke_key)
    evaluate = _blocking(_Operations.evaluate)
    evaluation = _blocking(_Operations.evaluation)
    evaluations = _blocking(_Operations.evaluations)
    delete_evaluation = _blocking(_Operations.delete_evaluation)
    evaluated_rows = _blocking(_Operations.evaluated_rows)
    traffic = _blocking(_Operations.traffic)
    rows = _blocking(_Operations.rows)
    model = _blocking(_Operations.model)
    rollback = _blocking(_Operations.rollback)
    promote = _blocking(_Operations.promote)
    set_sources = _blocking(_Operations.set_sources)
    wordings = _blocking(_Operations.wordings)
    check = _blocking(_Operations.check)
    domains = _blocking(_Operations.domains)
    review = _blocking(_Operations.review)
    label_requests = _blocking(_Operations.label_requests)
    answer_requests = _blocking(_Operations.answer_requests)
    dismiss_requests = _blocking(_Operations.dismiss_requests)
    undo_review = _blocking(_Operations.undo_review)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        with closing(steps):
            outcome = None
            while True:
                try:
                    step = steps.send(outcome)
                except StopIteration as end:
                    return cast(T, end.value)
                outcome = self._take(step)

    def _take(self, step: Call | Pause | CallbackResult) -> object:
        if isinstance(step, Call):
            try:
                return self._http.request(step.method, step.path, **step.arguments)
            except httpx.RequestError as error:
                return error
        if isinstance(step, Pause):
            time.sleep(step.seconds)
        return None


class AsyncClient:
    """`Client` for asyncio. Cancelling a request drops the server's work on it."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float | None = 60, retries: int = 4
    ) -> None:
        self._http = httpx.AsyncClient(**transport.connection(url, key, timeout))
        self._operations = _Operations(retries)

    generate = _awaited(_Operations.generate)
    generate_many = _awaited(_Operations.generate_many)
    classify = _awaited(_Operations.classify)
    classify_many = _awaited(_Operations.classify_many)
    answer = _awaited(_Operations.answer)
    answer_many = _awaited(_Operations.answer_many)
    learn = _awaited(_Operations.learn)
    wait = _awaited(_Operations.wait)
    task = _awaited(_Operations.task)
    cancel = _awaited(_Operations.cancel)
    teach = _awaited(_Operations.teach)
    forget = _awaited(_Operations.forget)
    whoami = _awaited(_Operations.whoami)
    create_key = _awaited(_Operations.create_key)
    list_keys = _awaited(_Operations.list_keys)
    revoke_key = _awaited(_Operations.revoke_key)
    evaluate = _awaited(_Operations.evaluate)
    evaluation = _awaited(_Operations.evaluation)
    evaluations = _awaited(_Operations.evaluations)
    delete_evaluation = _awaited(_Operations.delete_evaluation)
    evaluated_rows = _awaited(_Operations.evaluated_rows)
    traffic = _awaited(_Operations.traffic)
    rows = _awaited(_Operations.rows)
    model = _awaited(_Operations.model)
    rollback = _awaited(_Operations.rollback)
    promote = _awaited(_Operations.promote)
    set_sources = _awaited(_Operations.set_sources)
    wordings = _awaited(_Operations.wordings)
    check = _awaited(_Operations.check)
    domains = _awaited(_Operations.domains)
    review = _awaited(_Operations.review)
    label_requests = _awaited(_Operations.label_requests)
    answer_requests = _awaited(_Operations.answer_requests)
    dismiss_requests = _awaited(_Operations.dismiss_requests)
    undo_review = _awaited(_Operations.undo_review)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, steps: Steps[T]) -> T:
        with closing(steps):
            outcome = None
            while True:
                try:
                    step = steps.send(outcome)
                except StopIteration as end:
                    return cast(T, end.value)
                outcome = await self._take(step)

    async def _take(self, step: Call | Pause | CallbackResult) -> object:
        if isinstance(step, Call):
            try:
                return await self._http.request(step.method, step.path, **step.arguments)
            except httpx.RequestError as error:
                return error
        if isinstance(step, Pause):
            await asyncio.sleep(step.seconds)
        elif inspect.isawaitable(step.result):
            await step.result
        return None
