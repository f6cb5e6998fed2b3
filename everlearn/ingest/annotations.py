"""Labels and spans as annotation tools write them: in lists, in JSON cells, or joined by `#`."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.ingest.columns import known_fields, listed
from everlearn.ingest.python_cells import as_json
from everlearn.ingest.record import NotOneLabel, Record, Records, Remark
from everlearn.ingest.spans import in_our_form, is_span_list
from everlearn.ingest.streams import check_row_count

ONLY_SPANS = (
    "it has entities, but no 'label'; set `columns` (--columns) to 'label=COLUMN', "
    "or to 'default_label=NAME' to give all such rows one label"
)

_JSON_LABEL = re.compile(r"""\s*(?:\[|\{\s*["']choices["'])""")
_JOINED = re.compile(r"[^#]++(?:#[^#]++)++")


def with_usual_names(row: dict[str, Any]) -> dict[str, Any]:
    """Renames doccano's fields. Its `label` may hold spans, and its labels may be in `cats` or `labels`."""
    if not (isinstance(row.get("label"), list) or "labels" in row or "cats" in row):
        return row
    row = dict(row)
    if isinstance(row.get("data"), str) and "text" not in known_fields(list(row)):  # in older versions
        row["text"] = row["data"]
    for name in ("label", "labels"):
        is_empty = name == "label" and row.get(name) == []
        has_no_spans = is_empty and ("cats" in row or "label" in known_fields(list(row.keys() - {name})))
        if "entities" not in row and (is_span_list(row.get(name)) or has_no_spans):
            row["entities"] = row.pop(name)
    for name in ("cats", "labels"):
        if isinstance(row.get(name), list) and "label" not in known_fields(list(row)):
            row["label"] = row[name]
    return row


def unwrapped(fields: dict[str, Any], default_label: str | None, limits: Limits) -> dict[str, Any]:
    """Gives a classification row its one label as text, and its spans in our form."""
    label, spans = fields.get("label"), fields.get("entities")
    if spans is None and isinstance(label, str) and label[:1].isalnum():  # as nearly all rows are
        return fields
    label = _only_label(label, default_label, limits)
    if isinstance(spans, str) and spans.lstrip().startswith("["):
        spans = parse_json(spans, limits)
    if isinstance(spans, list) and isinstance(fields.get("text"), str):
        spans = in_our_form(spans, fields["text"])
    if spans and label is None:
        raise InvalidInput(ONLY_SPANS)
    return fields | {"label": label, "entities": spans}


def unambiguous_label(label: str, is_table: bool) -> str | list[str]:
    """Gives a label for a file, as a list of one if it could be read as several."""
    return [label] if _JSON_LABEL.match(label) or (is_table and _JOINED.fullmatch(label)) else label


def _only_label(label: Any, default: str | None, limits: Limits) -> Any:
    if isinstance(label, str) and _JSON_LABEL.match(label):
        with suppress(InvalidInput):  # such as `[urgent]`, which is a label as it stands
            label = parse_json(as_json(label.strip()), limits)
    if isinstance(label, dict):
        label = label.get("choices", label)
    if default and (label in (None, []) or (isinstance(label, str) and not label.strip())):
        return default
    if not isinstance(label, list) or any(isinstance(one, list | dict) for one in label):
        return label
    if not label:
        raise NotOneLabel("it has not been given a label")
    if len(distinct := list(dict.fromkeys(map(str, label)))) > 1:
        raise NotOneLabel(f"it has several labels, {listed(distinct)}, and a row can teach only one")
    return label[0]


def with_labels_split(read: Callable[[], Records], limits: Limits) -> Records:
    """Makes a list of each label in a table that joins several with `#`, as doccano does.

    Only the table's other labels tell `refund#track` from `faq#2`, so a table with either is read twice.
    """
    alone: set[str] = set()
    records = enumerate(read())
    for first, record in records:  # noqa: B007  # the second reading starts there
        if "#" in (label := _label_of(record)) and _JOINED.fullmatch(label):
            break
        alone.add(label)
        yield record
    else:
        return
    for count, record in records:
        check_row_count(count - first, limits)
        alone.add(_label_of(record))
    for record in islice(read(), first, None):
        if isinstance(record, Record) and _joins_labels(label := _label_of(record), alone):
            record.fields["label"] = [part.strip() for part in label.split("#")]
        yield record


def _label_of(record: Record | Remark) -> str:
    if isinstance(record, Record) and isinstance(record.fields, dict):
        return str(record.fields.get("label") or "").strip()
    return ""


def _joins_labels(label: str, alone: set[str]) -> bool:
    if not _JOINED.fullmatch(label):
        return False
    parts = {part.strip() for part in label.split("#")}
    return bool(parts & alone) and not any(part.isdigit() for part in parts - alone)
