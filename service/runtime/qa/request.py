"""The request to `/answer`."""

from dataclasses import dataclass

from pydantic import Field

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.fields import checked_text
from everlearn.core.settings import Limits
from everlearn.core.validation import Name
from everlearn.qa.example import QaExample
from service.runtime.episodic import AdaptedRequest, Query

_MAX_TASKS = 256


@dataclass(frozen=True, slots=True)
class Search(Query[QaExample]):
    """A question with no passage."""

    tasks: tuple[str, ...] | None


class AnswerRequest(AdaptedRequest):
    kind = Kind.QA

    question: str = Field(examples=["Who wrote it?"])
    context: str | None = Field(
        None, description="With none, the model's documents and FAQs are searched", examples=["Ada wrote it."]
    )
    tasks: list[Name] | None = Field(
        None,
        min_length=1,
        max_length=_MAX_TASKS,
        description="Searches only what was uploaded under these names",
    )
    top_k: int = Field(default=1, ge=1)

    @property
    def chars_to_read(self) -> int:
        return len(self.context or "")

    def query(self, limits: Limits) -> Query[QaExample]:
        if self.top_k > limits.max_spans:
            raise InvalidInput(f"'top_k' is above {limits.cite('max_spans')}")
        question = checked_text(self.question, "question", limits).strip()
        if self.context is None:
            tasks = tuple(self.tasks) if self.tasks else None
            return Search(QaExample(question, "", ()), self.top_k, self.explain, self.adaptation, tasks)
        if self.tasks:
            raise InvalidInput("give either a 'context' to read, or 'tasks' to search")
        example = QaExample(question, checked_text(self.context, "context", limits), ())
        return Query(example, self.top_k, self.explain, self.adaptation)
