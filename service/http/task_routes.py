"""`/tasks`: upload, watch and cancel."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from everlearn.core.reports import Preview
from everlearn.core.wire.base import Page
from everlearn.core.wire.keys import Role
from everlearn.core.wire.tasks import Status, Task, TaskList
from memory_store import records, tasks
from memory_store.standing import standings
from service.http.access import allow
from service.http.context import Context, Services, path_id
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of
from service.http.submissions import documented_submission, take_upload

router = APIRouter(prefix="/tasks", tags=["learning"])

IdempotencyKey = Annotated[str | None, Header(max_length=255)]


@router.post("", status_code=202, openapi_extra=documented_submission())
@allow(Role.ADMIN)
async def submit_task(
    request: Request, response: Response, services: Context, idempotency_key: IdempotencyKey = None
) -> Task:
    """Checks and stores a batch of examples, and queues them to be learned."""
    receipt = await take_upload(request, "submit", idempotency_key, services)
    [task] = await run_in_threadpool(announce_tasks, services, receipt.task_ids)
    response.headers["Location"] = f"/tasks/{task.id}"
    return task


@router.post("/split", status_code=202, openapi_extra=documented_submission())
@allow(Role.ADMIN)
async def split_into_tasks(
    request: Request, services: Context, idempotency_key: IdempotencyKey = None
) -> TaskList:
    """Queues a task for each domain of the examples: all of them, or none."""
    receipt = await take_upload(request, "split", idempotency_key, services)
    return TaskList(items=await run_in_threadpool(announce_tasks, services, receipt.task_ids))


@router.post("/check", openapi_extra=documented_submission())
@allow(Role.ADMIN)
async def check_upload(request: Request, services: Context) -> Preview:
    """Says how an upload would be read, and what a replacement would drop. Stores nothing."""
    preview = (await take_upload(request, "check", None, services)).preview
    assert preview
    return preview


def announce_tasks(services: Services, task_ids: list[int]) -> list[Task]:
    """Wakes the learners for newly queued tasks, and gives those tasks' replies."""
    with services.store.database.read() as connection:
        queued = [tasks.get_task(connection, task_id) for task_id in task_ids]
    for task_id in task_ids:
        services.store.signals.task_queued(task_id)
    return task_replies(services, queued)


@router.get("")
@allow(Role.REVIEWER)
def list_tasks(
    services: Context, model: str | None = None, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[Task]:
    """Newest first."""
    with services.store.database.read() as connection:
        page = page_of(tasks.list_tasks(connection, model, cursor, limit + 1), limit)
    return Page(items=task_replies(services, page.items), next=page.next)


@router.get("/{task_id}")
@allow(Role.REVIEWER)
def get_task(services: Context, task_id: str) -> Task:
    with services.store.database.read() as connection:
        task = tasks.get_task(connection, path_id(task_id, "task"))
    return task_replies(services, [task])[0]


@router.delete("/{task_id}")
@allow(Role.ADMIN)
def cancel_task(services: Context, task_id: str) -> Task:
    """Stops a task that has not ended. The live version stays as it is."""
    task = services.store.database.apply(tasks.cancel, path_id(task_id, "task"))
    return task_replies(services, [task])[0]


@router.get("/{task_id}/events", response_class=StreamingResponse)
@allow(Role.REVIEWER)
async def task_events(services: Context, task_id: str) -> Response:
    """Server-sent events: the task as JSON, each time it changes, until it ends."""
    first = await run_in_threadpool(get_task, services, task_id)
    return services.task_events.response(first, partial(get_task, services, task_id))


def task_replies(services: Services, found: list[records.Task]) -> list[Task]:
    """Gives the tasks as this server sees them: published only once it answers from their version."""
    for model in {task.model for task in found if task.status is Status.PUBLISHED}:
        services.registry.sync(model)
    with services.store.database.read() as connection:
        standing = standings(connection, found)
    replies: list[Task] = []
    for task in found:
        failure = services.registry.failure(task.model)
        if failure and (failure.model_id, failure.version) == (task.model_id, task.version):
            status = Status.RUNNING if failure.is_outage else Status.FAILED
            task = task.model_copy(update={"status": status, "error": failure.reason})
        elif task.id in standing:
            task = task.model_copy(update={"standing": standing[task.id]})
        replies.append(task)
    return replies
