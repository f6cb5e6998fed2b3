"""Fills in the rows that a report cites. A stored report has only their ids, so a deleted row leaves it."""

import json
import re
from typing import Any, NamedTuple

import sqlalchemy as sa

from everlearn.core.examples import Example, Kind
from everlearn.core.reports import CITATION, Report, Suspect
from everlearn.kinds import KINDS
from memory_store.database import chunks
from memory_store.tables import examples, task_examples


class _Cited(NamedTuple):
    id: int
    example: Example
    position: int | None  # these two are in the report's own upload, if that brought the row
    line: int | None

    @property
    def place(self) -> tuple[str, int]:
        if self.line:
            return "line", self.line
        return ("row", self.position) if self.position else ("example", self.id)


class Citations:
    """The rows that one task's report cites, as they are stored now."""

    def __init__(self, connection: sa.Connection, kind: Kind, task_id: int, report: Report) -> None:
        self._kind, self._report = kind, report
        texts = [*report.notes, *(report.gate.reasons if report.gate else ())]
        texts += [suspect.reason for suspect in report.suspects]
        ids = {one for text in texts for match in CITATION.finditer(text) for one in _ids(match)}
        ids.update(suspect.id for suspect in report.suspects)
        is_own = (task_examples.c.example_id == examples.c.id) & (task_examples.c.task_id == task_id)
        query = sa.select(examples.c.id, examples.c.content, task_examples.c.position, task_examples.c.line)
        query = query.outerjoin_from(examples, task_examples, is_own)
        self._rows = {
            row_id: _Cited(row_id, KINDS[kind].example.from_json(json.loads(content)), *place)
            for chunk in chunks(sorted(ids))
            for row_id, content, *place in connection.execute(query.where(examples.c.id.in_(chunk)))
        }

    def text(self, stored: str) -> str:
        """Puts each cited row's place in the sentence, and for a single row its text too."""
        return CITATION.sub(self._written, stored)

    def report(self) -> Report:
        """Gives the report as an operator reads it."""
        report, gate = self._report, self._report.gate
        filled: dict[str, Any] = {
            "notes": list(map(self.text, report.notes)),
            "suspects": [self._suspect(one) for one in report.suspects if one.id in self._rows],
            "gate": gate and gate.model_copy(update={"reasons": list(map(self.text, gate.reasons))}),
        }
        return report.model_copy(update=filled)

    def _suspect(self, stored: Suspect) -> Suspect:
        row = self._rows[stored.id]
        filled = {"row": row.position, "line": row.line, "example": row.example.to_json()}
        return stored.model_copy(update=filled | {"reason": self.text(stored.reason)})

    def _written(self, match: re.Match[str]) -> str:
        rows = [self._rows[one] for one in _ids(match) if one in self._rows]
        if not rows:
            return "a row that is now deleted" if len(_ids(match)) == 1 else "rows that are now deleted"
        noun, number = rows[0].place
        if len(rows) == 1:
            return f"{noun} {number} ({KINDS[self._kind].describe(rows[0].example)})"
        return f"{noun}s {', '.join(map(str, sorted(row.place[1] for row in rows)))}"


def _ids(match: re.Match[str]) -> list[int]:
    return list(map(int, match[1].split(",")))
