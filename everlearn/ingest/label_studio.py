"""Label Studio's JSON and JSON-MIN. A project names its own fields, so the file is read twice."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.ingest.record import Record, Records, Remark
from everlearn.ingest.spans import is_span_list
from everlearn.ingest.streams import check_row_count


class _Task(NamedTuple):
    fields: dict[str, Any]  # what was shown to the annotator
    choices: dict[str, list[Any]]  # by the name of their control
    spans: list[Any]
    is_annotated: bool = True


def recognises(row: Any) -> bool:
    match row:
        case {"data": dict(), "annotations": list()} | {"data": dict(), "completions": list()}:
            return True
        case {"annotation_id": _, "annotator": _}:
            return True
    return False


def records(read: Callable[[], Iterator[tuple[int | None, Any]]], limits: Limits) -> Records:
    yield Remark("Label Studio tasks")
    controls: set[str] = set()
    has_spans = False
    for count, (_, row) in enumerate(read(), 1):
        check_row_count(count, limits)
        if isinstance(row, dict):
            task = _task(row)
            controls.update(task.choices)
            has_spans |= bool(task.spans)
        if len(controls) > limits.max_labels:
            raise InvalidInput(f"the tasks have more controls than {limits.cite('max_labels')}")
    for line, row in read():
        yield Record(_row(_task(row), controls, has_spans) if isinstance(row, dict) else row, line)


def _row(task: _Task, controls: set[str], has_spans: bool) -> dict[str, Any]:
    """Flattens a task. Of several controls, a usual name or `columns` chooses the label's."""
    row = task.fields | {name: task.choices.get(name, []) for name in sorted(controls)}
    if len(controls) == 1:
        row["label"] = row[next(iter(controls))]
    if len(task.fields) == 1:
        row["text"] = next(iter(task.fields.values()))
    return row | {"entities": task.spans} if has_spans and task.is_annotated else row


def _task(row: dict[str, Any]) -> _Task:
    if not isinstance(row.get("data"), dict):  # JSON-MIN
        spans = [span for value in row.values() if is_span_list(value) for span in value]
        return _Task({name: value for name, value in row.items() if not is_span_list(value)}, {}, spans)
    done = [
        one
        for one in _objects(row.get("annotations", row.get("completions")))
        if not one.get("was_cancelled")
    ]
    task = _Task(row["data"], {}, [], bool(done))
    for annotation in [one for one in done if one.get("ground_truth")] or done:
        task.spans.clear()  # the last annotator's stand, and a disagreement on the label is reported
        for result in _objects(annotation.get("result")):
            match result.get("value"):
                case {"start": _, "labels": _} as span:
                    task.spans.append(span)
                case {"choices": list(choices), **rest} if "start" not in rest:  # not of one span
                    task.choices.setdefault(str(result.get("from_name", "label")), []).extend(choices)
    return task


def _objects(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
