"""Operations by which an operator looks before changing a model, and works through its review queue."""

import os
from collections.abc import Iterable
from typing import Any

from everlearn.client.inference import as_list
from everlearn.client.learning import Learning, Rows, model_path
from everlearn.client.steps import Call, ReplyT, Steps, post
from everlearn.core.reports import Preview
from everlearn.core.wire.base import Page
from everlearn.core.wire.memory import Changed
from everlearn.core.wire.models import Domain
from everlearn.core.wire.review import Dismissed, Reviewed, ReviewGroup, ReviewPage


class Curating(Learning):
    def check(
        self,
        examples: Rows | str | os.PathLike[str],
        name: str | None = None,
        *,
        model: str | None = None,
        kind: str | None = None,
        columns: str | None = None,
        encoding: str | None = None,
        replace: bool = False,
    ) -> Steps[Preview]:
        """Says what `learn` would store, and with `replace` what it would drop. Changes nothing."""
        fields = {"name": name, "model": model, "kind": kind, "columns": columns}
        mode = {"mode": "replace" if replace else "add"}
        return self.send_examples("/tasks/check", examples, fields | mode, encoding, Preview)

    def domains(self, model: str) -> Steps[list[Domain]]:
        """Lists the live version's domains, with their rows and labels counted."""
        return self._all_pages(f"{model_path(model)}/domains", Page[Domain])

    def review(self, model: str | None = None, *, limit: int = 100) -> Steps[list[ReviewGroup]]:
        """Lists the commonest groups of requests that wait in the review queue."""
        parameters = {"limit": limit} | ({"model": model} if model else {})
        return (yield from self.ask(Call("GET", "/review", {"params": parameters}), ReviewPage)).items

    def label_requests(self, ids: Iterable[int], label: str, *, undoable: bool = False) -> Steps[Reviewed]:
        """Teaches a classifier these requests from the queue."""
        return self._settle("label", ids, {"label": label, "undoable": undoable}, Reviewed)

    def answer_requests(
        self,
        ids: Iterable[int],
        answer: str | None = None,
        *,
        source: int | None = None,
        answer_start: int | None = None,
        undoable: bool = False,
    ) -> Steps[Reviewed]:
        """Teaches a reader these questions: a new answer, a `source`, or an answer's words in a source."""
        fields = {"answer": answer, "source": source, "answer_start": answer_start, "undoable": undoable}
        return self._settle("answer", ids, fields, Reviewed)

    def dismiss_requests(self, ids: Iterable[int], *, undoable: bool = False) -> Steps[Dismissed]:
        """Deletes these requests from the queue."""
        return self._settle("dismiss", ids, {"undoable": undoable}, Dismissed)

    def undo_review(self, undo_id: int) -> Steps[Changed]:
        """Takes back an action that was `undoable`. Gives the ids of the requests that wait again."""
        return self._once(post("/review/undo", {"undo_id": undo_id}), Changed)

    def _settle(
        self, action: str, ids: Iterable[int], fields: dict[str, Any], form: type[ReplyT]
    ) -> Steps[ReplyT]:
        return self._once(post(f"/review/{action}", fields | {"ids": as_list(ids, "ids")}), form)

    def _once(self, call: Call, form: type[ReplyT]) -> Steps[ReplyT]:
        call.is_idempotent = False  # a second try would find nothing, and call that a 404
        return self.ask(call, form)
