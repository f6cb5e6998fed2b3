"""The fields and the rows of an upload, from a JSON body or from a form with a file."""

import io
import json
from collections.abc import Iterator
from typing import IO, Any, Literal

from pydantic import Field

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.core.validation import Name, Strict, validated
from everlearn.ingest.columns import Columns
from everlearn.ingest.files import file_records
from everlearn.ingest.json_document import JsonDocument, Part
from everlearn.ingest.record import Record, Records, Remark


class TaskFields(Strict):
    name: Name
    model: Name | None = None
    kind: str | None = Field(None, examples=list(Kind))
    mode: Literal["add", "replace"] = "add"
    stage: bool | None = None
    columns: str | None = Field(default=None, examples=["text=Comment,label=Topic"])
    options: dict[str, Any] = Field(default_factory=dict)


class TaskForm(TaskFields):
    encoding: str | None = Field(
        None, description="The file's. By default it is detected", examples=["utf-8"]
    )


class TaskJson(TaskFields):
    examples: list[Any]


def from_form(form: dict[str, str], file: IO[bytes], limits: Limits) -> tuple[TaskFields, Records]:
    """Checks a form's fields, and starts to read its file."""
    fields: dict[str, Any] = dict(form)
    for name in form.keys() & {"options", "stage"}:
        try:
            fields[name] = parse_json(form[name], limits)
        except InvalidInput as error:
            raise InvalidInput(f"field {name!r}: {error}") from None
    task = validated(TaskForm, fields)
    return task, file_records(file, Columns.parse(task.columns, task.kind), limits, task.encoding)


def from_json(body: IO[bytes], limits: Limits) -> tuple[TaskFields, Records]:
    """Checks a JSON body's fields, and then reads it again for its rows, which may come first."""
    fields = {name: value for name, value in _parts(body, limits) if name is not None}
    return validated(TaskJson, fields), _records(body, limits)


def _records(body: IO[bytes], limits: Limits) -> Records:
    yield Remark("JSON")
    yield from (Record(value) for name, value in _parts(body, limits) if name is None)


def _parts(body: IO[bytes], limits: Limits) -> Iterator[Part]:
    body.seek(0)
    text = io.TextIOWrapper(body, json.detect_encoding(body.read(4)))
    body.seek(0)
    document = JsonDocument(text, limits)
    try:
        if not document.next_char():
            raise InvalidInput("the request has no body; send JSON")
        if document.next_char() != "{":
            raise InvalidInput("expected a JSON object with `name` and `examples`, or a form with a `file`")
        for name, value in document.parts(["examples"]):
            if name is not None:
                document.hold()
            yield name, value
        document.expect_end()
    except UnicodeDecodeError as error:
        at = body.tell() - len(error.object) + error.start
        raise InvalidInput(f"the body is not {error.encoding} text, at byte {at}") from None
    finally:
        if not body.closed:
            text.detach()
