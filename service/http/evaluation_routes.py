"""`/models/{name}/evaluations`: score a version on a file, and read how each row went."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from everlearn.core.examples import Kind
from everlearn.core.wire.base import Page
from everlearn.core.wire.evaluations import EvaluatedRow, Evaluation, Selection
from everlearn.core.wire.keys import Role
from everlearn.core.wire.memory import Changed
from everlearn.kinds import DEFAULT_MODELS
from memory_store import evaluations, scope
from memory_store.models import get_model
from service.evaluation.files import Format, file_lines
from service.http.access import allow, has_role
from service.http.context import Context, Services, path_id
from service.http.downloads import documented_download, download
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of
from service.http.submissions import documented_submission, take_upload
from service.http.task_routes import IdempotencyKey
from service.uploads.job import Evaluated
from service.uploads.request import EvaluationForm, EvaluationJson

router = APIRouter(prefix="/models/{name}/evaluations", tags=["learning"])

_ROWS_AT_ONCE = 500


@router.post("", status_code=202, openapi_extra=documented_submission(EvaluationForm, EvaluationJson))
@allow(Role.REVIEWER)
async def start_evaluation(
    request: Request, response: Response, services: Context, name: str, idempotency_key: IdempotencyKey = None
) -> Evaluation:
    """Queues a file of examples to score a version with. None of it is learned or queued for review."""
    kind = await run_in_threadpool(_kind_of, services, name)
    may_adapt_fully = has_role(Role.ADMIN) or "full" in services.settings.open_to_api_keys
    evaluated = Evaluated(model=name, kind=kind, may_adapt_fully=may_adapt_fully)
    receipt = await take_upload(request, evaluated, idempotency_key, services)
    evaluation = await run_in_threadpool(get_evaluation, services, name, str(receipt.evaluation_id))
    services.evaluation_runner.wake()
    response.headers["Location"] = f"/models/{quote(name, safe='')}/evaluations/{evaluation.id}"
    return evaluation


@router.get("")
@allow(Role.REVIEWER)
def list_evaluations(
    services: Context, name: str, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[Evaluation]:
    """Newest first."""
    with services.store.database.read() as connection:
        return page_of(evaluations.list_evaluations(connection, name, cursor, limit + 1), limit)


@router.get("/{evaluation_id}")
@allow(Role.REVIEWER)
def get_evaluation(services: Context, name: str, evaluation_id: str) -> Evaluation:
    with services.store.database.read() as connection:
        return evaluations.get_evaluation(connection, name, path_id(evaluation_id, "evaluation"))


@router.delete("/{evaluation_id}")
@allow(Role.ADMIN)
def delete_evaluation(services: Context, name: str, evaluation_id: str) -> Changed:
    """Deletes an evaluation with its rows, and stops it if it has not ended."""
    number = path_id(evaluation_id, "evaluation")
    services.store.database.apply(evaluations.delete_evaluation, name, number)
    services.store.database.scrub()
    return Changed(ids=[number])


@router.get("/{evaluation_id}/rows")
@allow(Role.REVIEWER)
def list_evaluated_rows(
    services: Context,
    name: str,
    evaluation_id: str,
    only: Selection = "failing",
    cursor: Cursor = None,
    limit: Limit = PAGE_SIZE,
) -> Page[EvaluatedRow]:
    """The rows of a finished evaluation with their outcomes, in the file's order."""
    number = path_id(evaluation_id, "evaluation")
    with services.store.database.read() as connection:
        rows = evaluations.evaluated_rows(connection, name, number, only, cursor or 0, limit + 1)
    return page_of(rows, limit, attrgetter("row"))


@router.get(
    "/{evaluation_id}/file", response_class=StreamingResponse, responses=documented_download("csv", "jsonl")
)
@allow(Role.REVIEWER)
def export_evaluated_rows(
    services: Context,
    name: str,
    evaluation_id: str,
    only: Selection = "failing",
    form: Annotated[Format, Query(alias="format")] = "csv",
) -> Response:
    """Those rows as a file, which can be uploaded to learn from or to evaluate with."""

    def rows() -> Iterator[EvaluatedRow]:
        cursor: str | None = "0"
        while cursor:
            page = list_evaluated_rows(services, name, evaluation_id, only, int(cursor), _ROWS_AT_ONCE)
            yield from page.items
            cursor = page.next

    next(rows(), None)  # so that a refusal comes before the file has begun
    return download(file_lines(rows, form), f"evaluation-{int(evaluation_id)}-{only}", form)


def _kind_of(services: Services, name: str) -> Kind:
    scope.check(name)
    with services.store.database.read() as connection:
        return DEFAULT_MODELS.get(name) or get_model(connection, name).kind
