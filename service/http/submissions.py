"""Reads the body of `POST /tasks`, as JSON or as a form with a file."""

from collections.abc import Iterable
from typing import Any, Literal

from fastapi import Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from everlearn.errors import InvalidInput
from everlearn.examples import DEFAULT_MODEL, Kind, kind_named
from everlearn.json_text import parse_json
from everlearn.options import OPTION_TYPES
from everlearn.reading.columns import Columns
from everlearn.reading.files import file_records
from everlearn.reading.record import Record, Remark
from everlearn.reading.upload import read_upload, task_name_for
from everlearn.settings import Settings
from everlearn.validation import Name, Strict, validated
from memory_store.records import Mode
from memory_store.tasks import Submission
from service.http.bodies import documented, limited, parse_body

_FORM_ALLOWANCE = 64 * 1024  # the limit is on the file, and the form wraps it


class _TaskFields(Strict):
    name: Name
    model: Name | None = None
    kind: str | None = Field(None, examples=list(Kind))
    mode: Literal["add", "replace"] = "add"
    stage: bool | None = None
    columns: str | None = Field(default=None, examples=["text=Comment,label=Topic"])
    options: dict[str, Any] = Field(default_factory=dict)


class _TaskJson(_TaskFields):
    examples: list[Any]


def documented_submission() -> dict[str, Any]:
    fields = _TaskFields.model_json_schema()["properties"] | {
        "file": {"type": "string", "format": "binary"},
        "options": {"type": "string", "description": "A JSON object"},
    }
    description = documented(_TaskJson)
    form = {"schema": {"type": "object", "properties": fields, "required": ["file"]}}
    description["requestBody"]["content"]["multipart/form-data"] = form
    return description


async def read_submission(request: Request, key: str | None, settings: Settings) -> Submission:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        body = await limited(request, settings, "max_upload_bytes").body()
        return await run_in_threadpool(_from_json, body, key, settings)
    try:
        async with limited(request, settings, "max_upload_bytes", _FORM_ALLOWANCE).form(max_files=1) as form:
            return await run_in_threadpool(_from_form, dict(form), key, settings)
    except HTTPException as error:
        raise InvalidInput(f"the form can't be read: {error.detail}") from None


def _from_json(body: bytes, key: str | None, settings: Settings) -> Submission:
    task = validated(_TaskJson, parse_body(body, settings))
    return _submission(task, [Remark("JSON"), *map(Record, task.examples)], key, settings)


def _from_form(form: dict[str, Any], key: str | None, settings: Settings) -> Submission:
    file = form.pop("file", None)
    if not isinstance(file, UploadFile):
        raise InvalidInput("the form needs a file in the field 'file', as in `curl -F file=@rows.jsonl`")
    fields = {name: value for name, value in form.items() if value}
    fields.setdefault("name", task_name_for(file.filename or "") or None)
    for name in fields.keys() & {"options", "stage"}:
        try:
            fields[name] = parse_json(fields[name], settings)
        except InvalidInput as error:
            raise InvalidInput(f"field {name!r}: {error}") from None
    task = validated(_TaskFields, fields)
    return _submission(task, file_records(file.file, Columns.parse(task.columns), settings), key, settings)


def _submission(
    task: _TaskFields, records: Iterable[Record | Remark], key: str | None, settings: Settings
) -> Submission:
    upload = read_upload(
        records, kind_named(task.kind) if task.kind else None, settings, Columns.parse(task.columns)
    )
    options = validated(OPTION_TYPES[upload.kind], task.options, "option").model_dump(exclude_unset=True)
    settings.check_backbones(options)
    stage = settings.stage_versions if task.stage is None else task.stage
    return Submission(
        task.name, task.model or DEFAULT_MODEL[upload.kind], Mode(task.mode), options, upload, key, stage
    )
