"""Writes an evaluation's rows as a file that can be corrected, and then uploaded to learn or to evaluate."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from everlearn.core.wire.evaluations import EvaluatedRow
from everlearn.export.tables import Json, columns_of, csv_lines, json_lines

Format = Literal["csv", "jsonl"]


def file_lines(rows: Callable[[], Iterable[EvaluatedRow]], form: Format) -> Iterator[str]:
    """Gives each row's own fields, and then its outcome. A table reads `rows` first for its columns."""
    records = (row.example | _outcome(row) for row in rows())
    if form == "jsonl":
        return json_lines(records)
    own: Json = {}
    added = dict.fromkeys(["verdict"])
    for row in rows():
        own |= row.example
        added |= _outcome(row)
    return csv_lines(records, columns_of([own, added]))


def _outcome(row: EvaluatedRow) -> Json:
    """Its names are none by which an upload knows a field."""
    fields = row.outcome.model_dump(exclude={"source_id"}) | {"row": row.row, "line": row.line}
    if row.against:
        fields |= {
            "change": row.change,
            "against_verdict": row.against.verdict,
            "against_given": row.against.given,
        }
    return fields
