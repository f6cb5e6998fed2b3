"""Takes in the body of an upload, as JSON or as a form with a file, and has its job done."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Any, cast

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser

from everlearn.core import folders
from everlearn.core.errors import InvalidInput
from everlearn.core.settings import MIB, Limits
from everlearn.core.validation import Strict
from everlearn.ingest.files import is_compressed
from everlearn.ingest.upload import task_name_for
from memory_store import audit
from service.http.bodies import documented, limited
from service.http.context import Services
from service.uploads.job import Action, Job, JobResult, reporting_disk_errors, run_job
from service.uploads.process import run_job_in_child
from service.uploads.request import TaskForm, TaskJson

SMALL_BYTES = MIB // 4  # read in less time than a child process takes to start
_FORM_ALLOWANCE = 64 * 1024  # the limit is on the file, and the form wraps it
_MAX_FIELDS, _MAX_FILES = 32, 256

MultiPartParser.spool_max_size = SMALL_BYTES  # or many files would all be kept in memory

_children = asyncio.Semaphore(2)


def documented_submission(
    as_form: type[Strict] = TaskForm, as_json: type[Strict] = TaskJson
) -> dict[str, Any]:
    """Describes both forms of an upload's body for OpenAPI."""
    fields = as_form.model_json_schema()["properties"] | {"file": {"type": "string", "format": "binary"}}
    if "options" in fields:
        fields["file"]["description"] = "Or several documents, for one task"
        fields["options"] = {"type": "string", "description": "A JSON object"}
    description = documented(as_json)
    form = {"schema": {"type": "object", "properties": fields, "required": ["file"]}}
    description["requestBody"]["content"]["multipart/form-data"] = form
    return description


async def take_upload(request: Request, action: Action, key: str | None, services: Services) -> JobResult:
    """Receives an upload and runs its job, which goes on if the caller leaves. A retry finds the task."""
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    with reporting_disk_errors():
        async with (_form if is_form else _json)(request, services.settings) as (fields, name, content):
            job = Job(action=action, form=fields, idempotency_key=key or None, file_name=name)
            if _is_small(content):
                return await run_in_threadpool(
                    run_job, job, content, services.settings, lambda: services.store.database
                )
            async with _children:
                return await run_in_threadpool(
                    run_job_in_child, job, content, services.settings, audit.actor.get()
                )


@asynccontextmanager
async def _json(request: Request, limits: Limits) -> AsyncIterator[tuple[None, str, IO[bytes]]]:
    with SpooledTemporaryFile(SMALL_BYTES) as content:
        body = UploadFile(cast(Any, content))  # which writes to the disk on a thread
        async with aclosing(limited(request, limits, "max_upload_bytes").stream()) as chunks:
            async for chunk in chunks:
                await body.write(chunk)
        yield None, "", content


@asynccontextmanager
async def _form(request: Request, limits: Limits) -> AsyncIterator[tuple[dict[str, str], str, IO[bytes]]]:
    bounded = limited(request, limits, "max_upload_bytes", _FORM_ALLOWANCE)
    try:
        async with bounded.form(max_files=_MAX_FILES, max_fields=_MAX_FIELDS) as form:
            if not (files := [one for one in form.getlist("file") if isinstance(one, UploadFile)]):
                raise InvalidInput(
                    "the form needs a file in the field 'file', as in `curl -F file=@rows.jsonl`"
                )
            paths = [folders.clean_path(one.filename or "") for one in files]
            given = [
                ("name", task_name_for(paths[0].split("/")[0] if files[1:] else paths[0])),
                *form.items(),
            ]
            fields = {name: value for name, value in given if value and isinstance(value, str)}
            if len(files) == 1:
                yield fields, paths[0], files[0].file
            else:
                with TemporaryFile() as joined:
                    await run_in_threadpool(
                        folders.write_zip, zip(paths, (one.file for one in files), strict=True), joined
                    )
                    yield fields, "", joined
    except HTTPException as error:
        raise InvalidInput(f"the form can't be read: {error.detail}") from None


def _is_small(content: IO[bytes]) -> bool:
    content.seek(SMALL_BYTES)
    return not content.read(1) and not is_compressed(content)
