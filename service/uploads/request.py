"""The fields and the rows of an upload, from a JSON body or from a form with a file."""

import io
import json
from collections.abc import Iterator
from typing import IO, Any, Literal, TypeVar

from pydantic import Field

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.core.validation import Name, Strict, StrictT, validated
from everlearn.ingest.columns import Columns
from everlearn.ingest.files import file_records
from everlearn.ingest.json_document import JsonDocument, Part
from everlearn.ingest.record import Record, Records, Remark

_ENCODING = Field(None, description="The file's. By default it is detected", examples=["utf-8"])


class TaskFields(Strict):
    name: Name
    model: Name | None = None
    kind: str | None = Field(None, examples=list(Kind))
    mode: Literal["add", "replace"] = "add"
    stage: bool | None = None
    columns: str | None = Field(default=None, examples=["text=Comment,label=Topic"])
    options: dict[str, Any] = Field(default_factory=dict)


class TaskForm(TaskFields):
    encoding: str | None = _ENCODING


class TaskJson(TaskFields):
    examples: list[Any]


class EvaluationFields(Strict):
    name: Name = "evaluation"
    version: int | None = Field(None, ge=0, description="By default the live one")
    against: int | None = Field(None, ge=0, description="A version to compare it with, row by row")
    kind: str | None = Field(None, examples=list(Kind), description="If given, it must be the model's")
    columns: str | None = Field(default=None, examples=["text=Comment,label=Topic"])
    adaptation: Literal["none", "head", "full"] | None = None
    out_of_scope_label: str | None = Field(None, description="The file's, if it is not `out_of_scope`")


class EvaluationForm(EvaluationFields):
    encoding: str | None = _ENCODING


class EvaluationJson(EvaluationFields):
    examples: list[Any]


FormT = TypeVar("FormT", TaskForm, EvaluationForm)


def from_form(
    form: dict[str, str],
    shape: type[FormT],
    file: IO[bytes],
    limits: Limits,
    file_name: str,
    kind: Kind | None = None,
) -> tuple[FormT, Records]:
    """Checks a form's fields, and starts to read its file."""
    fields: dict[str, Any] = dict(form)
    for name in form.keys() & {"options", "stage", "version", "against"}:
        try:
            fields[name] = parse_json(form[name], limits)
        except InvalidInput as error:
            raise InvalidInput(f"field {name!r}: {error}") from None
    task = validated(shape, fields)
    return task, file_records(
        file, Columns.parse(task.columns, kind or task.kind), limits, task.encoding, file_name
    )


def from_json(body: IO[bytes], shape: type[StrictT], limits: Limits) -> tuple[StrictT, Records]:
    """Checks a JSON body's fields, and then reads it again for its rows, which may come first."""
    fields = {name: value for name, value in _parts(body, limits) if name is not None}
    return validated(shape, fields), _records(body, limits)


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
