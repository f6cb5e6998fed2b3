"""`/tasks`: upload, watch and cancel."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from everlearn.core.errors import NotFound, Unavailable
from everlearn.core.examples import Kind
from everlearn.core.reports import Preview, Progress, Report, RowCounts
from memory_store import tasks
from memory_store.records import UNFINISHED, Mode, Status, Task
from service.http.context import Context, Parts, path_id
from service.http.paging import PAGE_SIZE, Cursor, Limit, Page, cut
from service.http.submissions import documented_submission, take_upload

router = APIRouter(prefix="/tasks", tags=["learning"])

_POLL_SECONDS = 0.1
_POLLS_BETWEEN_KEEPALIVES = 100


class TaskReply(BaseModel):
    id: int
    name: str
    model: str
    kind: Kind
    mode: Mode
    options: dict[str, Any]
    status: Status
    progress: Progress
    rows: RowCounts
    version: int | None
    report: Report | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class TaskList(BaseModel):
    items: list[TaskReply]


IdempotencyKey = Annotated[str | None, Header(max_length=255)]


@router.post("", status_code=202, openapi_extra=documented_submission())
async def submit_task(
    request: Request, response: Response, parts: Context, idempotency_key: IdempotencyKey = None
) -> TaskReply:
    """Checks and stores a batch of examples, and queues them to be learned."""
    receipt = await take_upload(request, "submit", idempotency_key, parts)
    [task] = await run_in_threadpool(announced, parts, receipt.task_ids)
    response.headers["Location"] = f"/tasks/{task.id}"
    return task


@router.post("/split", status_code=202, openapi_extra=documented_submission())
async def split_into_tasks(
    request: Request, parts: Context, idempotency_key: IdempotencyKey = None
) -> TaskList:
    """Queues a task for each domain of the examples: all of them, or none."""
    receipt = await take_upload(request, "split", idempotency_key, parts)
    return TaskList(items=await run_in_threadpool(announced, parts, receipt.task_ids))


@router.post("/check", openapi_extra=documented_submission())
async def check_upload(request: Request, parts: Context) -> Preview:
    """Says how an upload would be read, and stores nothing."""
    preview = (await take_upload(request, "check", None, parts)).preview
    assert preview
    return preview


def announced(parts: Parts, task_ids: list[int]) -> list[TaskReply]:
    with parts.store.database.read() as connection:
        queued = [tasks.get_task(connection, task_id) for task_id in task_ids]
    for task_id in task_ids:
        parts.store.signals.task_queued(task_id)
    return task_replies(parts, queued)


@router.get("")
def list_tasks(
    parts: Context, model: str | None = None, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[TaskReply]:
    """Newest first."""
    with parts.store.database.read() as connection:
        found, following = cut(
            tasks.list_tasks(connection, model, cursor, limit + 1), limit, lambda task: task.id
        )
    return Page(items=task_replies(parts, found), next=following)


@router.get("/{task_id}")
def get_task(parts: Context, task_id: str) -> TaskReply:
    with parts.store.database.read() as connection:
        task = tasks.get_task(connection, path_id(task_id, "task"))
    return task_replies(parts, [task])[0]


@router.delete("/{task_id}")
def cancel_task(parts: Context, task_id: str) -> TaskReply:
    """Stops a task that has not ended. The live version stays as it is."""
    task = parts.store.database.apply(tasks.cancel, path_id(task_id, "task"))
    return task_replies(parts, [task])[0]


@router.get("/{task_id}/events", response_class=StreamingResponse)
async def task_events(parts: Context, task_id: str) -> Response:
    """Server-sent events: the task as JSON, each time it changes, until it ends."""
    first = await run_in_threadpool(get_task, parts, task_id)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(parts, first), media_type="text/event-stream", headers=headers)


async def _events(parts: Parts, task: TaskReply) -> AsyncIterator[str]:
    sent, polls = None, 0
    while not parts.stopping.is_set():
        if task != sent:
            yield f"data: {task.model_dump_json()}\n\n"
            sent = task
        elif (polls := polls + 1) % _POLLS_BETWEEN_KEEPALIVES == 0:
            yield ": waiting\n\n"
        if task.status not in UNFINISHED:
            return
        await asyncio.sleep(_POLL_SECONDS)
        try:
            task = await run_in_threadpool(get_task, parts, str(task.id))
        except (NotFound, Unavailable):
            return  # the client learns why when it connects again


def task_replies(parts: Parts, found: list[Task]) -> list[TaskReply]:
    """This server calls a task published only once it answers from the task's version."""
    for model in {task.model for task in found if task.status is Status.PUBLISHED}:
        parts.registry.sync(model)
    replies = []
    for task in found:
        reply = TaskReply.model_validate(task, from_attributes=True)
        failure = parts.registry.failure(task.model)
        if failure and (failure.model_id, failure.version) == (task.model_id, task.version):
            reply.status, reply.error = Status.RUNNING if failure.is_outage else Status.FAILED, failure.reason
        replies.append(reply)
    return replies
