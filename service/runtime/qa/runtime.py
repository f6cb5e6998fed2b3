"""`/answer`: retrieve the neighbours, adapt on them, and read the passage."""

from collections.abc import Callable, Sequence

from pydantic import Field

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.fields import checked_text
from everlearn.core.options import MbpaOptions
from everlearn.core.settings import Limits
from everlearn.core.wire.inference import Answer, Span
from everlearn.nn.adaptation import Adaptation
from everlearn.nn.pretrained import default_backbone
from everlearn.qa.answerer import HEAD_STEPS, Answerer
from everlearn.qa.example import QaExample
from everlearn.qa.features import encode_queries
from everlearn.qa.prediction import answer_questions
from memory_store.memory import Update
from service.runtime.context import RuntimeContext
from service.runtime.episodic import AdaptedRequest, EpisodicRuntime, Query, neighbours_to_show

_BYTES_IN_A_BATCH = 2_400  # in scripts other than Latin, tokens follow bytes more than characters
_QUESTION_CHARS_READ = 400


class AnswerRequest(AdaptedRequest):
    kind = Kind.QA

    question: str = Field(examples=["Who wrote it?"])
    context: str = Field(examples=["Ada wrote it."])
    top_k: int = Field(default=1, ge=1)

    @property
    def chars_to_read(self) -> int:
        return len(self.context)

    def query(self, limits: Limits) -> Query[QaExample]:
        if self.top_k > limits.max_spans:
            raise InvalidInput(f"'top_k' is above {limits.cite('max_spans')}")
        question = checked_text(self.question, "question", limits).strip()
        example = QaExample(question, checked_text(self.context, "context", limits), ())
        return Query(example, self.top_k, self.explain, self.adaptation)


class QaRuntime(EpisodicRuntime[Answerer, QaExample]):
    def __init__(self, context: RuntimeContext) -> None:
        super().__init__(context)
        files = context.files()
        self._answerer = Answerer.load(files, context.device) if files else None
        self.catch_up(context.model.memory_revision)
        if self._network:
            self.predict([Query(QaExample("Is it warm?", "It is warm.", ()), 1, False, "head")], lambda: None)

    def _network_for(self, update: Update) -> Answerer:
        return self._loaded_answerer()

    def _loaded_answerer(self) -> Answerer:
        """Gives the reader. Version 0's is loaded on first use, since many servers never need one."""
        settings, device = self._context.settings, self._context.device
        self._answerer = self._answerer or Answerer.from_backbones(
            default_backbone(settings.question_backbone, "encoder", device),
            default_backbone(settings.reader_backbone, "reader", device),
            Adaptation.of(MbpaOptions(), HEAD_STEPS[0]),
        )
        return self._answerer

    def batch_share(self, query: Query[QaExample]) -> float:
        read = query.example.question[:_QUESTION_CHARS_READ] + query.example.context[:_BYTES_IN_A_BATCH]
        return (len(read.encode()) + 100) / _BYTES_IN_A_BATCH

    def predict(self, queries: Sequence[Query[QaExample]], check: Callable[[], None]) -> list[Answer]:
        answerer = self._loaded_answerer()
        examples = [query.example for query in queries]
        keys = answerer.key_of(encode_queries(answerer.key_encoder, examples))
        _, retrieved, revision = self._retrieve(queries, keys, answerer.adaptation.neighbours)
        modes = [query.adaptation for query in queries]
        predictions = answer_questions(answerer, examples, retrieved, modes, check)

        replies = []
        for query, found, prediction in zip(queries, retrieved, predictions, strict=True):
            answers = [
                Span(answer=query.example.context[start:end], score=score, start=start, end=end)
                for score, start, end in prediction.spans[: query.top_k]
            ]
            nothing = Span(answer="", score=prediction.no_answer_score, start=0, end=0)
            replies.append(
                Answer(
                    **dict(nothing if prediction.no_answer else answers[0]),
                    answers=answers,
                    no_answer=prediction.no_answer,
                    neighbours=neighbours_to_show(query, found),
                    **self._context.reply_fields(revision),
                )
            )
        return replies
