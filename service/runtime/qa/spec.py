"""Question answering, as the service sees it."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from everlearn.core.settings import NO_VERIFIER, Limits, Settings
from everlearn.core.validation import Strict, validated
from everlearn.core.wire.inference import Answer, Span
from everlearn.nn.pretrained import Role
from everlearn.qa.rows import FaqEntry, Passage, QaRow
from service.runtime.qa.request import AnswerRequest
from service.runtime.qa.runtime import QaRuntime
from service.runtime.qa.teaching import resolved
from service.runtime.spec import AgentText, Column, Counted, HuggingFaceTask, ServingSpec, Signature

_UNUSED = "Accepted and not used: the reader chooses its own windows"


class Question(Strict):
    question: str
    context: str | None = None


class QuestionAnswering(HuggingFaceTask):
    """The parameters of Hugging Face's question answering."""

    input_type = dict
    input_schema = Question.model_json_schema()
    input_hint = "has a 'question' and a 'context', unless the model's documents are to be searched"
    output_type = Span | list[Span | list[Span]]

    handle_impossible_answer: bool = False
    max_answer_len: int | None = Field(None, ge=1, description="In words")
    align_to_words: bool | None = Field(None, description=_UNUSED)
    doc_stride: int | None = Field(None, description=_UNUSED)
    max_question_len: int | None = Field(None, description=_UNUSED)
    max_seq_len: int | None = Field(None, description=_UNUSED)

    def request_fields(self, given: dict[str, Any], limits: Limits) -> dict[str, Any]:
        top_k = self.top_k or 1
        if self.max_answer_len:  # some spans will be too long, so ask for all there are
            top_k = max(top_k, limits.max_spans)
        return dict(validated(Question, given)) | {"top_k": top_k}

    def output(self, replies: Sequence[Answer], in_array: bool) -> Any:
        ranked = [self._spans(reply) for reply in replies]
        answers = [spans[0] if self.top_k in (None, 1) else spans[: self.top_k] for spans in ranked]
        return answers if in_array else answers[0]

    def _spans(self, reply: Answer) -> list[Span]:
        longest = self.max_answer_len
        fitting = [one for one in reply.answers if longest is None or len(one.answer.split()) <= longest]
        spans = [Span(**one.model_dump(exclude={"sentence"}, exclude_none=True)) for one in fitting]
        nothing = Span(answer="", score=reply.score if reply.no_answer else 0.0, start=0, end=0)
        # Every span scores 0 where an operator has taught that there is no answer.
        # A caller that gave no passage can't have meant that it surely holds the answer.
        may_have_none = self.handle_impossible_answer or any(one.source for one in fitting)
        if not any(span.score for span in spans) or (reply.no_answer and may_have_none):
            return [nothing, *spans]
        return spans


def _default_backbones(settings: Settings) -> dict[str, Role]:
    needed: dict[str, Role] = {settings.question_backbone: "encoder", settings.reader_backbone: "reader"}
    return (
        needed
        if settings.reranker_backbone == NO_VERIFIER
        else needed | {settings.reranker_backbone: "verifier"}
    )


def _is_quoted(runtime: QaRuntime, row_id: int, stored: dict[str, Any]) -> bool | None:
    is_source = isinstance(QaRow.from_json(stored), Passage | FaqEntry)
    return bool(runtime.library.source(row_id)) if is_source else None


SPEC = ServingSpec(
    route="answer",
    description="Finds the answer to a question in a passage, or in the model's documents and FAQs.",
    request=AnswerRequest,
    reply=Answer,
    load=QaRuntime,
    default_backbones=_default_backbones,
    traffic_of=lambda reply: Counted("no_answer") if reply.no_answer else Counted(score=reply.score),
    hugging_face=QuestionAnswering,
    agent_text=AgentText(
        tool="Answers a question by quoting the model's documents and FAQs, or `context` if you give one. "
        "Cite its `source`. If `no_answer` is true, they don't say: tell the user so, and don't guess.",
        example='{"question": "How do I close my account?", "answer": "Call us."}',
    ),
    resolve_taught=lambda row, runtime: resolved(row, lambda: getattr(runtime(), "library", None)),
    lapsed=lambda runtime: runtime.library.lapsed(),
    is_quoted=_is_quoted,
    open_inference=Signature(
        inputs=("question", "context"),
        parameters=("top_k", "adaptation", "timeout_ms", "tasks"),
        optional_inputs=("context",),
        lists=("tasks",),
        outputs={
            "answer": Column("BYTES", "answer"),
            "score": Column("FP32", "score"),
            "start": Column("INT64", "start"),
            "end": Column("INT64", "end"),
            "no_answer": Column("BOOL", "no_answer"),
            "answers": Column("BYTES", "answer", "answers"),
            "scores": Column("FP32", "score", "answers"),
            "starts": Column("INT64", "start", "answers"),
            "ends": Column("INT64", "end", "answers"),
        },
    ),
)
