"""Operations by which an operator checks a model: evaluations, its live traffic, and its rows."""

import os
from collections.abc import Callable
from typing import Any, Literal

from everlearn.client.learning import Learning, Rows, model_path
from everlearn.client.steps import Call, Steps
from everlearn.core.errors import EverlearnError
from everlearn.core.wire.base import Page
from everlearn.core.wire.evaluations import EvaluatedRow, Evaluation, EvaluationStatus, Selection
from everlearn.core.wire.memory import Changed
from everlearn.core.wire.traffic import Traffic

OnProgress = Callable[[Evaluation], object]

_PAGE_SIZE = 1_000


class EvaluationFailed(EverlearnError):
    """An evaluation that a client waited for has ended with no results."""


class Evaluating(Learning):
    """Evaluations, the counts of live replies, and the rows in use."""

    def evaluate(
        self,
        model: str,
        examples: Rows | str | os.PathLike[str],
        name: str | None = None,
        *,
        version: int | None = None,
        against: int | None = None,
        columns: str | None = None,
        encoding: str | None = None,
        adaptation: str | None = None,
        out_of_scope_label: str | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Steps[Evaluation]:
        """Scores a version on rows, or on the file at a path, and waits for the results."""
        fields: dict[str, Any] = {"name": name, "version": version, "against": against, "columns": columns}
        fields |= {"adaptation": adaptation, "out_of_scope_label": out_of_scope_label}
        path = f"{model_path(model)}/evaluations"
        queued = yield from self.send_examples(path, examples, fields, encoding, Evaluation)
        if not wait:
            return queued
        return (yield from self.evaluation(model, queued.id, wait=True, on_progress=on_progress))

    def evaluation(
        self, model: str, evaluation_id: int, *, wait: bool = False, on_progress: OnProgress | None = None
    ) -> Steps[Evaluation]:
        """An evaluation as it stands. `wait` gives it once it is done, or raises `EvaluationFailed`."""
        if not wait:
            return (yield from self.ask(Call("GET", _path(model, evaluation_id)), Evaluation))
        ended = yield from self.poll(
            lambda: self.evaluation(model, evaluation_id),
            lambda one: one.finished_at is not None,
            on_progress,
        )
        assert ended
        if ended.status != EvaluationStatus.DONE:
            raise EvaluationFailed(f"evaluation {ended.id} {ended.status}: {ended.error}", evaluation=ended)
        return ended

    def evaluations(self, model: str) -> Steps[list[Evaluation]]:
        """Lists a model's evaluations, newest first."""
        return (yield from self.ask(Call("GET", f"{model_path(model)}/evaluations"), Page[Evaluation])).items

    def delete_evaluation(self, model: str, evaluation_id: int) -> Steps[None]:
        """Deletes an evaluation with its rows, and stops it if it has not ended."""
        yield from self._delete(_path(model, evaluation_id), Changed)

    def evaluated_rows(
        self, model: str, evaluation_id: int, only: Selection = "failing"
    ) -> Steps[list[EvaluatedRow]]:
        """Lists the rows of a finished evaluation, with their outcomes."""
        path = f"{_path(model, evaluation_id)}/rows"
        return self._all_pages(path, Page[EvaluatedRow], only=only, limit=_PAGE_SIZE)

    def traffic(self, model: str, hours: int = 24) -> Steps[Traffic]:
        """Counts what all servers have answered from a model, by version."""
        return self.ask(Call("GET", f"{model_path(model)}/traffic", {"params": {"hours": hours}}), Traffic)

    def rows(
        self, model: str, format: Literal["csv", "jsonl", "rasa"] = "jsonl", *, task: str | None = None
    ) -> Steps[bytes]:
        """Gives a file of the rows in use, which `learn` reads as the same rows."""
        wanted = {"format": format} | ({} if task is None else {"task": task})
        return (yield from self._send(Call("GET", f"{model_path(model)}/rows", {"params": wanted}))).content


def _path(model: str, evaluation_id: int) -> str:
    return f"{model_path(model)}/evaluations/{int(evaluation_id)}"
