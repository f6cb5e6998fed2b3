"""Questions to evaluate with, which need no passage: the stored documents and FAQs are then searched."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from everlearn.core.fields import text_field
from everlearn.core.settings import Limits
from everlearn.qa.example import QaExample, answer_texts


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    """A question with no passage, and the answers that would be right."""

    question: str
    answers: tuple[str, ...]  # none if nothing that is stored answers it
    label = None

    @property
    def text(self) -> str:
        return self.question

    @property
    def query(self) -> str:
        return self.question

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        return cls(text_field(row, "question", limits).strip(), answer_texts(row, limits))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["question"], tuple(stored["answers"]))

    def to_json(self) -> dict[str, Any]:
        return {"question": self.question, "answers": list(self.answers)}


def parse_question(row: Mapping[str, Any], limits: Limits) -> QaExample | OpenQuestion:
    has_passage = str(row.get("context") or "").strip()
    return QaExample.parse(row, limits) if has_passage else OpenQuestion.parse(row, limits)
