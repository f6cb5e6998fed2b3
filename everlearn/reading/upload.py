"""Checks an upload's rows. A bad row is skipped and reported; an upload with too many is refused whole."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, Self

from everlearn.errors import InvalidInput, TooLarge
from everlearn.examples import EXAMPLE_TYPES, ClassificationExample, Example, Kind
from everlearn.json_text import json_type
from everlearn.reading.columns import NO_COLUMNS, Columns, listed, picked
from everlearn.reading.record import Record
from everlearn.reports import Problem, RowCounts
from everlearn.settings import Limits
from everlearn.text import folded

MAX_BAD_SHARE = 0.2
_PROBLEMS_LISTED = 100
_PROBLEMS_IN_MESSAGE = 3


class Entry(NamedTuple):
    """An example, ready to store."""

    digest: str
    content: str
    text: str  # what it is searched and forgotten by
    label: str | None

    @classmethod
    def of(cls, example: Example) -> Self:
        content = json.dumps(example.to_json(), ensure_ascii=False)
        label = example.label if isinstance(example, ClassificationExample) else None
        return cls(hashlib.sha256(content.encode()).hexdigest()[:32], content, folded(example.text), label)


@dataclass(frozen=True)
class Upload:
    kind: Kind
    entries: list[Entry]  # each distinct row once, in the file's order
    repeats: int
    skipped: int
    problems: list[Problem]

    def counts(self) -> RowCounts:
        return RowCounts(
            accepted=len(self.entries), duplicates=self.repeats, skipped=self.skipped, problems=self.problems
        )


def read_upload(
    records: Iterable[Record], kind: Kind | None, limits: Limits, columns: Columns = NO_COLUMNS
) -> Upload:
    entries: dict[str, Entry] = {}
    renames = Columns(columns.by_name)
    problems: list[Problem] = []
    total = skipped = 0
    for total, record in enumerate(records, 1):
        if total > limits.max_upload_rows:
            raise TooLarge(f"the upload has more rows than {limits.cite('max_upload_rows')}")
        try:
            kind, example = parse_row(record.fields, kind, limits, NO_COLUMNS if record.is_named else renames)
        except InvalidInput as error:
            skipped += 1
            if skipped <= _PROBLEMS_LISTED:
                problems.append(Problem(row=total, line=record.line, reason=str(error)))
        else:
            entry = Entry.of(example)
            entries.setdefault(entry.digest, entry)

    if total == 0:
        raise InvalidInput("the upload has no rows")
    if kind is None or skipped > total * MAX_BAD_SHARE:
        verdict = (
            f"{skipped} of {total} rows are bad, which is more than a fifth"
            if entries
            else "no row is usable"
        )
        first = "; ".join(map(str, problems[:_PROBLEMS_IN_MESSAGE]))
        details = [problem.model_dump() for problem in problems]
        raise InvalidInput(f"{verdict}, so nothing was stored: {first}", problems=details)
    return Upload(kind, list(entries.values()), total - skipped - len(entries), skipped, problems)


def parse_row(
    row: Any, kind: Kind | None, limits: Limits, columns: Columns = NO_COLUMNS
) -> tuple[Kind, Example]:
    if isinstance(row, InvalidInput):
        raise row
    if not isinstance(row, dict):
        raise InvalidInput(f"a row must be an object, not {json_type(row)}")
    fields = picked(columns.places(list(row)), list(row.values()))
    kind = kind or _kind_of(fields, list(row))
    return kind, EXAMPLE_TYPES[kind].parse(fields, limits)


def _kind_of(fields: dict[str, Any], names: list[str]) -> Kind:
    for kind, example_type in EXAMPLE_TYPES.items():
        if example_type.marker in fields:
            return kind
    needed = " or ".join(f"{form.marker!r} ({kind})" for kind, form in EXAMPLE_TYPES.items())
    raise InvalidInput(f"a row needs the field {needed}; this one has {listed(names)}")


def task_name_for(file_name: str) -> str:
    """`data/hotels.jsonl.gz` makes a task called `hotels`."""
    return PureWindowsPath(file_name.removesuffix(".gz")).stem.strip()
