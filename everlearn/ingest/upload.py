"""Checks an upload's rows. A bad row is skipped and reported; an upload with too many is refused whole."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import PureWindowsPath
from typing import Any

from everlearn.core.entries import Entry, Spool, Upload
from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.examples import Example, Kind
from everlearn.core.json_text import Number, json_type
from everlearn.core.reports import Preview, Problem
from everlearn.core.settings import Limits
from everlearn.core.validation import MAX_NAME_CHARS, is_name
from everlearn.ingest.annotations import ONLY_SPANS, unwrapped
from everlearn.ingest.columns import NO_COLUMNS, Columns, listed, picked, source_names, sources
from everlearn.ingest.documents.passages import passages_of_row
from everlearn.ingest.record import NotOneLabel, Record, Remark
from everlearn.ingest.streams import check_row_count
from everlearn.kinds import KINDS

MAX_BAD_SHARE = 0.2
MAX_DOMAINS = 64
_MAX_GROWTH = 4  # a file may give a passage once, which is stored with each of its questions
_PROBLEMS_LISTED = 100
_PROBLEMS_IN_MESSAGE = 3
_EXAMPLES_SHOWN, _PASSAGES_SHOWN = 10, 200
_LABELS_SHOWN = 100
_NEEDED_FIELDS = {field for spec in KINDS.values() for field in spec.fields}


def read_upload(
    records: Iterable[Record | Remark],
    kind: Kind | None,
    limits: Limits,
    columns: Columns = NO_COLUMNS,
    to_evaluate: bool = False,
) -> Upload:
    """Checks a reader's records, and keeps each distinct good one. With no `kind`, the first decides."""
    entries = Spool()
    digests: set[int] = set()  # as numbers they take half the room
    domains: list[str] = []
    renames = replace(columns, in_order=(), kind=kind)
    problems: list[Problem] = []
    remarks: dict[Remark, None] = {}
    total = parsed = skipped = bad = size = 0
    for record in records:
        if isinstance(record, Remark):
            remarks[record] = None
            continue
        total += 1
        try:
            row_kind, fields = _kind_and_fields(record, kind, renames)
            is_labelled = row_kind is Kind.CLASSIFICATION
            fields = unwrapped(fields, columns.default_label, limits) if is_labelled else fields
            own_parser = KINDS[row_kind].parse_to_evaluate if to_evaluate else None
            examples = [own_parser(fields, limits)] if own_parser else _examples(row_kind, fields, limits)
            found = [_entry(row_kind, example, total, record.line) for example in examples]
        except InvalidInput as error:
            skipped += 1
            bad += not isinstance(error, NotOneLabel)
            if skipped <= _PROBLEMS_LISTED:
                problems.append(Problem(row=total, line=record.line, reason=_reason(error, record, renames)))
        else:
            kind = row_kind
            size += sum(len(entry.content) for entry in found)
            parsed += len(found)
            if not entries and not record.is_named:
                names = list(record.fields)
                remarks[Remark(sources(renames.places(names), names), is_on_columns=True)] = None
            for example, entry in zip(examples, found, strict=True):
                if (digest := int(entry.digest, 16)) not in digests:
                    digests.add(digest)
                    entries.append(entry)
                    domains.append(_domain(fields.get("domain"), KINDS[kind].domains_of(example)))
        _check_limits(parsed + skipped, size, limits)

    described = _described(remarks)
    if kind is None or not entries or bad > total * MAX_BAD_SHARE:
        raise _refusal(total, skipped, problems, described)
    return Upload(kind, entries, domains, parsed - len(entries), skipped, problems, described)


def kind_of_row(row: Any, kind: Kind | None) -> Kind:
    return _kind_and_fields(Record(row), kind, Columns(kind=kind))[0]


def parse_or_cut(row: Any, kind: Kind, limits: Limits) -> Sequence[Example]:
    """Checks one row of a request, and gives its example, or a document's passages."""
    return _examples(*_kind_and_fields(Record(row), kind, Columns(kind=kind)), limits)


def _examples(kind: Kind, fields: dict[str, Any], limits: Limits) -> Sequence[Example]:
    if "document" in fields and not fields.get("question"):
        return passages_of_row(fields, limits)
    return [KINDS[kind].example.parse(fields, limits)]


def _entry(kind: Kind, example: Example, position: int, line: int | None) -> Entry:
    entry = Entry.of(example, position, line)
    return entry._replace(is_reference=True) if KINDS[kind].is_reference(example) else entry


def preview_of(upload: Upload, name: str, model: str | None = None) -> Preview:
    """Says how an upload was read, and what a task of this name would get."""
    domains = Counter(domain or name for domain in upload.domains)
    labels = Counter(entry.label for entry in upload.entries if entry.label is not None)
    references = (json.loads(entry.content) for entry in upload.entries if entry.is_reference)
    documents = Counter(row.get("title", "") for row in references if "edition" in row)
    shown = islice(upload.entries, _PASSAGES_SHOWN if documents else _EXAMPLES_SHOWN)
    return Preview(
        name=name,
        model=model or KINDS[upload.kind].default_model,
        kind=upload.kind,
        format=upload.format,
        rows=upload.counts(),
        examples=[json.loads(entry.content) for entry in shown],
        documents=dict(islice(documents.items(), _PASSAGES_SHOWN)),
        domains=domains if len(domains) <= MAX_DOMAINS else {},
        labels=dict(labels.most_common(_LABELS_SHOWN)),
    )


def split_by_domain(upload: Upload, name: str) -> dict[str, Upload]:
    """Makes an upload of each domain; rows with none go to `name`. The first counts the rows left out."""
    first, *others = dict.fromkeys(domain or name for domain in upload.domains)
    if len(others) >= MAX_DOMAINS:
        raise InvalidInput(f"the rows have more than {MAX_DOMAINS} domains, too many to make a task of each")
    parts = {first: replace(upload, entries=Spool(), domains=[])}
    parts |= {domain: Upload(upload.kind) for domain in others}
    for entry, domain in zip(upload.entries, upload.domains, strict=True):
        parts[domain or name].entries.append(entry)
        parts[domain or name].domains.append(domain)
    return parts


def task_name_for(file_name: str) -> str:
    """Names a task after its file: `data/hotels.jsonl.gz` makes `hotels`."""
    return PureWindowsPath(file_name.removesuffix(".gz")).stem.strip()


def _kind_and_fields(record: Record, kind: Kind | None, columns: Columns) -> tuple[Kind, dict[str, Any]]:
    row = record.fields
    if isinstance(row, InvalidInput):
        raise row
    if not isinstance(row, dict):
        advice = "; in a file, `columns` (--columns) can name a list's cells, as in 'text,label'"
        cause = f"a row must be an object, not {json_type(row)}"
        raise InvalidInput(cause + advice if isinstance(row, list) else cause)
    fields = row if record.is_named else picked(columns.places(list(row)), list(row.values()))
    kind = kind or next((one for one, spec in KINDS.items() if spec.markers[0] in fields), None)
    kind = kind or next(
        (one for one, spec in KINDS.items() if any(map(set(fields).issuperset, spec.forms))), None
    )
    if kind is None and "entities" in row:
        raise InvalidInput(ONLY_SPANS)
    if kind is None:
        needed = " or ".join(f"{spec.markers[0]!r} ({one})" for one, spec in KINDS.items())
        raise InvalidInput(f"a row needs the field {needed}; this one has {listed(list(row))}")
    return kind, fields


def _reason(error: InvalidInput, record: Record, columns: Columns) -> str:
    """Words a row's fault, with the file's own name for the field that it is about."""
    reason, names = str(error), record.sources
    if isinstance(record.fields, dict) and not record.is_named:
        with suppress(InvalidInput):  # which is then the fault itself
            names = source_names(columns.places(list(record.fields)), list(record.fields))
        if any(reason == f"{field!r} is missing" for field in _NEEDED_FIELDS - names.keys()):
            reason += f"; the row has {listed(list(record.fields))}"
    for field, source in names.items():
        if reason.startswith(repr(field)) and source != repr(field):
            reason += f" (read from {source})"
    return f"{reason}, in {record.where}" if record.where else reason


def _domain(column: Any, named_by_example: Iterable[str]) -> str:
    """Takes the row's `domain`, or else the first that its example names, as the name of a task."""
    given = [str(column)] if isinstance(column, str | int | Number) else []
    names = (_as_task_name(domain[:MAX_NAME_CHARS]) for domain in (*given, *named_by_example))
    return next(filter(None, names), "")


@lru_cache(maxsize=256)
def _as_task_name(domain: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in domain)
    name: str = " ".join(printable.lower().replace("/", "-").split())[:MAX_NAME_CHARS].strip()
    return name if is_name(name) else ""


def _check_limits(rows: int, size: int, limits: Limits) -> None:
    check_row_count(rows, limits)
    if size > _MAX_GROWTH * limits.max_upload_bytes:
        limit = limits.cite("max_upload_bytes")
        raise TooLarge(f"written out, the rows come to more than {_MAX_GROWTH} times {limit}")


def _refusal(total: int, skipped: int, problems: list[Problem], described: str) -> InvalidInput:
    if total == 0:
        return InvalidInput("the upload has no rows" + (f" (read as {described})" if described else ""))
    too_many = f"{skipped} of {total} rows are bad, which is more than a fifth"
    verdict = too_many if skipped < total else "no row is usable"
    first = "; ".join(map(str, problems[:_PROBLEMS_IN_MESSAGE]))
    details = [problem.model_dump() for problem in problems]
    return InvalidInput(f"{verdict}, so nothing was stored: {first}", problems=details)


def _described(remarks: Collection[Remark]) -> str:
    on_format = ", ".join(remark.words for remark in remarks if remark.words and not remark.is_on_columns)
    on_columns = ", ".join(remark.words for remark in remarks if remark.is_on_columns)
    return "; ".join(filter(None, [on_format, on_columns]))
