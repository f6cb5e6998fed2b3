"""Reads an upload that has arrived whole, and previews or stores it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Literal

from pydantic import BaseModel

from everlearn.core.entries import Upload
from everlearn.core.errors import Forbidden, InvalidInput, TooLarge, Unavailable
from everlearn.core.examples import Kind, kind_named
from everlearn.core.fields import checked_label
from everlearn.core.reports import Preview
from everlearn.core.settings import Limits, Settings
from everlearn.core.wire.tasks import Mode
from everlearn.ingest.columns import Columns
from everlearn.ingest.record import Records
from everlearn.ingest.samples import Sampler
from everlearn.ingest.upload import preview_of, read_upload, split_by_domain
from everlearn.kinds import KINDS
from service.evaluation.asking import checked_options
from service.uploads.request import (
    EvaluationFields,
    EvaluationForm,
    EvaluationJson,
    TaskFields,
    TaskForm,
    TaskJson,
    from_form,
    from_json,
)

if TYPE_CHECKING:
    from memory_store.database import Database


class Evaluated(BaseModel):
    """The model that an upload is to score."""

    model: str
    kind: Kind
    may_adapt_fully: bool


Action = Literal["check", "submit", "split"] | Evaluated


class Job(BaseModel):
    """What to do with an upload's content."""

    action: Action
    form: dict[str, str] | None  # the fields beside a file; None where the content is a JSON body
    idempotency_key: str | None
    file_name: str = ""


class JobResult(BaseModel):
    """The preview of a check, or the tasks or the evaluation that an upload queued."""

    preview: Preview | None = None
    task_ids: list[int] = []
    evaluation_id: int | None = None


def run_job(
    job: Job, content: IO[bytes], settings: Settings, database: "Callable[[], Database]"
) -> JobResult:
    """Does the job. The store is imported and opened last, which halves what a refusal costs a child."""
    if isinstance(job.action, Evaluated):
        return JobResult(evaluation_id=_queue_evaluation(job, job.action, content, settings, database))
    task: TaskFields
    if job.form is None:
        task, records = from_json(content, TaskJson, settings)
    else:
        task, records = from_form(job.form, TaskForm, content, settings, job.file_name)
    columns = Columns.parse(task.columns, task.kind)
    if job.action == "check":
        return JobResult(preview=_check(task, records, columns, settings, database))
    with reporting_disk_errors():
        upload = read_upload(records, columns.kind, settings, columns)
        uploads = split_by_domain(upload, task.name) if job.action == "split" else {task.name: upload}
    options = KINDS[upload.kind].given_options(task.options, settings)
    from memory_store import intake

    model = task.model or KINDS[upload.kind].default_model
    stage = settings.stage_versions if task.stage is None else task.stage
    submission = intake.Submission(model, uploads, Mode(task.mode), options, job.idempotency_key, stage)
    return JobResult(task_ids=[queued.id for queued in intake.submit(database(), submission)])


def _queue_evaluation(
    job: Job, evaluated: Evaluated, content: IO[bytes], settings: Settings, database: "Callable[[], Database]"
) -> int:
    fields: EvaluationFields
    if job.form is None:
        fields, records = from_json(content, EvaluationJson, settings)
    else:
        fields, records = from_form(
            job.form, EvaluationForm, content, settings, job.file_name, evaluated.kind
        )
    if fields.kind and kind_named(fields.kind) is not evaluated.kind:
        raise InvalidInput(f"{evaluated.model!r} is a {evaluated.kind} model, not a {fields.kind} model")
    if fields.adaptation == "full" and not evaluated.may_adapt_fully:
        raise Forbidden("full adaptation needs an admin key, or `full` in EVERLEARN_OPEN_TO_API_KEYS")
    if (outside := fields.out_of_scope_label) is not None:
        outside = checked_label(outside, "out_of_scope_label", settings)
    options = checked_options(evaluated.kind, fields.adaptation, outside)
    columns = Columns.parse(fields.columns, evaluated.kind)
    with reporting_disk_errors(), Sampler(columns) as sampler:
        upload = read_upload(sampler.watch(records), evaluated.kind, settings, columns, to_evaluate=True)
        _check_evaluation_size(upload, settings)
    from memory_store import evaluations

    request = evaluations.Request(evaluated.model, fields.name, fields.version, fields.against, options)
    return database().apply(evaluations.submit, request, upload, job.idempotency_key)


def _check_evaluation_size(upload: Upload, limits: Limits) -> None:
    if len(upload.entries) > limits.max_evaluation_rows:
        raise TooLarge(f"the evaluation has more rows than {limits.cite('max_evaluation_rows')}")
    if sum(len(entry.content) for entry in upload.entries) > limits.max_evaluation_chars:
        raise TooLarge(
            f"the evaluation's rows have more characters than {limits.cite('max_evaluation_chars')}"
        )


def _check(
    task: TaskFields,
    records: Records,
    columns: Columns,
    settings: Settings,
    database: "Callable[[], Database]",
) -> Preview:
    """Previews an upload. It reads the store only for a replacement."""
    with reporting_disk_errors(), Sampler(columns) as sampler:
        upload = read_upload(sampler.watch(records), columns.kind, settings, columns)
    KINDS[upload.kind].given_options(task.options, settings)
    preview = preview_of(upload, task.name, task.model)
    preview.table = sampler.sample()
    if Mode(task.mode) is Mode.REPLACE:
        from memory_store.domains import replacement

        with database().read() as connection:
            preview.replaces = replacement(connection, preview.model, task.name, upload)
    return preview


@contextmanager
def reporting_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"the upload can't be kept in the temporary folder: {error.strerror}") from error
