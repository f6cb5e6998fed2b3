"""Reads an upload that has arrived whole, and previews or stores it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Literal

from pydantic import BaseModel

from everlearn.core.errors import Unavailable
from everlearn.core.reports import Preview
from everlearn.core.settings import Settings
from everlearn.core.wire.tasks import Mode
from everlearn.ingest.columns import Columns
from everlearn.ingest.upload import preview_of, read_upload, split_by_domain
from everlearn.kinds import KINDS
from service.uploads.request import from_form, from_json

if TYPE_CHECKING:
    from memory_store.database import Database

Action = Literal["check", "submit", "split"]


class Job(BaseModel):
    """What to do with an upload's content."""

    action: Action
    form: dict[str, str] | None  # the fields beside a file; None where the content is a JSON body
    idempotency_key: str | None


class JobResult(BaseModel):
    """The preview of a check, or the tasks that an upload queued."""

    preview: Preview | None = None
    task_ids: list[int] = []


def run_job(
    job: Job, content: IO[bytes], settings: Settings, database: "Callable[[], Database]"
) -> JobResult:
    """Does the job. The store is imported and opened last, which halves what a refusal costs a child."""
    if job.form is None:
        task, records = from_json(content, settings)
    else:
        task, records = from_form(job.form, content, settings)
    columns = Columns.parse(task.columns, task.kind)
    with reporting_disk_errors():
        upload = read_upload(records, columns.kind, settings, columns)
        uploads = split_by_domain(upload, task.name) if job.action == "split" else {task.name: upload}
    options = KINDS[upload.kind].given_options(task.options, settings)
    if job.action == "check":
        return JobResult(preview=preview_of(upload, task.name, task.model))
    from memory_store import intake

    model = task.model or KINDS[upload.kind].default_model
    stage = settings.stage_versions if task.stage is None else task.stage
    submission = intake.Submission(model, uploads, Mode(task.mode), options, job.idempotency_key, stage)
    return JobResult(task_ids=[queued.id for queued in intake.submit(database(), submission)])


@contextmanager
def reporting_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"the upload can't be kept in the temporary folder: {error.strerror}") from error
