"""Erases a phrase from what tasks and evaluations say: the reasons for skipped rows, errors, and reports."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from everlearn.core.phrases import Phrase
from memory_store.tables import evaluations, tasks, versions

ERASED = "[erased]"
_STRUCTURE = ("tasks", "outcome", "main_score", "verdict", "adaptation")  # domains' names, and fixed words
_OF_EVALUATIONS = ("name", "options", "row_counts", "error", "results")


@dataclass(frozen=True)
class NoteErasure:
    """How many notes hold the phrase, and the statements that erase each of them whole."""

    count: int
    statements: list[sa.Update]


def notes_holding(connection: sa.Connection, model_id: int, phrase: Phrase) -> NoteErasure:
    hits: list[str] = []
    statements = []
    places = (
        (tasks.c.id, tasks.c.row_counts),
        (tasks.c.id, tasks.c.error),
        (versions.c.task_id, versions.c.report),
        *((evaluations.c.id, evaluations.c[name]) for name in _OF_EVALUATIONS),
    )
    for task_id, column in places:
        query = sa.select(task_id, column).where(column.table.c.model_id == model_id)
        for found_id, stored in connection.execute(query).all():
            before = len(hits)
            erased = _erased(stored, phrase, hits)
            if len(hits) > before:
                statements.append(sa.update(column.table).where(task_id == found_id).values({column: erased}))
    return NoteErasure(len(hits), statements)


def _erased(stored: Any, phrase: Phrase, hits: list[str]) -> Any:
    if isinstance(stored, dict):
        return {
            name: part if name in _STRUCTURE else _erased(part, phrase, hits) for name, part in stored.items()
        }
    if isinstance(stored, list):
        return [_erased(part, phrase, hits) for part in stored]
    if isinstance(stored, str) and stored != ERASED and phrase.is_quoted_in(stored):
        hits.append(stored)
        return ERASED
    return stored
