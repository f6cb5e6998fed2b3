"""Checks an upload's rows. A bad row is skipped and reported; an upload with too many is refused whole."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, Self

from everlearn.classification.example import ClassificationExample
from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.examples import Example, Kind
from everlearn.core.json_text import json_type
from everlearn.core.reports import Preview, Problem, RowCounts
from everlearn.core.settings import Limits
from everlearn.core.text import folded
from everlearn.ingest.columns import NO_COLUMNS, Columns, listed, picked, sources
from everlearn.ingest.domains import MAX_DOMAINS, domain_of
from everlearn.ingest.record import Record, Remark
from everlearn.ingest.spool import Spool
from everlearn.ingest.streams import checked
from everlearn.kinds import KINDS

MAX_BAD_SHARE = 0.2
_MAX_GROWTH = 4  # a file may give a passage once, which is stored with each of its questions
_PROBLEMS_LISTED = 100
_PROBLEMS_IN_MESSAGE = 3
_EXAMPLES_SHOWN = 10
_LABELS_SHOWN = 100
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class Entry(NamedTuple):
    """An example, ready to store."""

    digest: str
    content: str
    text: str  # what it is searched and forgotten by
    label: str | None

    @classmethod
    def of(cls, example: Example) -> Self:
        content = checked(_ENCODER.encode(example.to_json()))
        label = example.label if isinstance(example, ClassificationExample) else None
        return cls(hashlib.sha256(content.encode()).hexdigest()[:32], content, folded(example.text), label)


@dataclass(frozen=True)
class Upload:
    kind: Kind
    entries: Spool[Entry]  # each distinct row once, in the file's order
    repeats: int
    skipped: int
    problems: list[Problem]
    format: str
    domains: list[str]  # of each entry

    def counts(self) -> RowCounts:
        return RowCounts(
            accepted=len(self.entries), duplicates=self.repeats, skipped=self.skipped, problems=self.problems
        )

    def preview(self, name: str, model: str | None = None) -> Preview:
        domains = Counter(domain or name for domain in self.domains)
        labels = Counter(entry.label for entry in self.entries if entry.label is not None)
        return Preview(
            name=name,
            model=model or KINDS[self.kind].default_model,
            kind=self.kind,
            format=self.format,
            rows=self.counts(),
            examples=[json.loads(entry.content) for entry in islice(self.entries, _EXAMPLES_SHOWN)],
            domains=domains if len(domains) <= MAX_DOMAINS else {},
            labels=dict(labels.most_common(_LABELS_SHOWN)),
        )

    def split(self, name: str) -> dict[str, Self]:
        """An upload for each domain; rows with none go to `name`. The first counts the rows left out."""
        parts: dict[str, Self] = {}
        for entry, domain in zip(self.entries, self.domains, strict=True):
            if (domain := domain or name) not in parts:
                if len(parts) == MAX_DOMAINS:
                    raise InvalidInput(
                        f"the rows have more than {MAX_DOMAINS} domains, too many to make a task of each"
                    )
                whole = replace(self, repeats=0, skipped=0, problems=[]) if parts else self
                parts[domain] = replace(whole, entries=Spool(Entry._make), domains=[])
            parts[domain].entries.append(entry)
            parts[domain].domains.append(domain)
        return parts


def read_upload(
    records: Iterable[Record | Remark], kind: Kind | None, limits: Limits, columns: Columns = NO_COLUMNS
) -> Upload:
    entries = Spool(Entry._make)
    digests: set[int] = set()  # as numbers they take half the room
    domains: list[str] = []
    renames = Columns(columns.by_name, kind=kind)
    problems: list[Problem] = []
    remarks: dict[Remark, None] = {}
    total = skipped = size = 0
    for record in records:
        if isinstance(record, Remark):
            remarks[record] = None
            continue
        if (total := total + 1) > limits.max_upload_rows:
            raise TooLarge(f"the upload has more rows than {limits.cite('max_upload_rows')}")
        try:
            fields = record.fields if record.is_named else _named(record.fields, renames)
            row_kind, example = _example(fields, record.fields, kind, limits)
            entry, kind = Entry.of(example), row_kind
        except InvalidInput as error:
            skipped += 1
            if skipped <= _PROBLEMS_LISTED:
                problems.append(Problem(row=total, line=record.line, reason=str(error)))
            continue
        if not entries and not record.is_named:
            names = list(record.fields)
            remarks[Remark(sources(renames.places(names), names), is_on_columns=True)] = None
        if (size := size + len(entry.content)) > _MAX_GROWTH * limits.max_upload_bytes:
            limit = limits.cite("max_upload_bytes")
            raise TooLarge(f"written out, the rows come to more than {_MAX_GROWTH} times {limit}")
        if (digest := int(entry.digest, 16)) not in digests:
            digests.add(digest)
            entries.append(entry)
            domains.append(domain_of(example, fields.get("domain")))

    if total == 0:
        raise InvalidInput("the upload has no rows" + f" (read as {_described(remarks)})" * bool(remarks))
    if kind is None or skipped > total * MAX_BAD_SHARE:
        verdict = (
            f"{skipped} of {total} rows are bad, which is more than a fifth"
            if entries
            else "no row is usable"
        )
        first = "; ".join(map(str, problems[:_PROBLEMS_IN_MESSAGE]))
        details = [problem.model_dump() for problem in problems]
        raise InvalidInput(f"{verdict}, so nothing was stored: {first}", problems=details)
    repeats = total - skipped - len(entries)
    return Upload(kind, entries, repeats, skipped, problems, _described(remarks), domains)


def parse_row(row: Any, kind: Kind | None, limits: Limits) -> tuple[Kind, Example]:
    return _example(_named(row, Columns(kind=kind)), row, kind, limits)


def _named(row: Any, columns: Columns) -> dict[str, Any]:
    if isinstance(row, InvalidInput):
        raise row
    if not isinstance(row, dict):
        advice = "; in a file, `columns` (--columns) can name a list's cells, as in 'text,label'"
        raise InvalidInput(f"a row must be an object, not {json_type(row)}" + advice * isinstance(row, list))
    return picked(columns.places(list(row)), list(row.values()))


def _example(fields: Any, row: Any, kind: Kind | None, limits: Limits) -> tuple[Kind, Example]:
    if isinstance(fields, InvalidInput):
        raise fields
    kind = kind or _kind_of(fields, list(row))
    return kind, KINDS[kind].example.parse(fields, limits)


def _described(remarks: Collection[Remark]) -> str:
    parts = ([remark.words for remark in remarks if remark.is_on_columns == side] for side in (False, True))
    return "; ".join(", ".join(words) for words in parts if words)


def _kind_of(fields: dict[str, Any], names: list[str]) -> Kind:
    for kind, spec in KINDS.items():
        if spec.example.marker in fields:
            return kind
    needed = " or ".join(f"{spec.example.marker!r} ({kind})" for kind, spec in KINDS.items())
    raise InvalidInput(f"a row needs the field {needed}; this one has {listed(names)}")


def task_name_for(file_name: str) -> str:
    """`data/hotels.jsonl.gz` makes a task called `hotels`."""
    return PureWindowsPath(file_name.removesuffix(".gz")).stem.strip()
