"""`/hf/{model}`: text classification and question answering, as Hugging Face's `InferenceClient` asks."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field, WithJsonSchema

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.examples import Kind
from everlearn.core.settings import Limits
from everlearn.core.validation import Strict, validated
from everlearn.nn.adaptation import Mode
from service.http.adapters.translating import envelope, replies_to
from service.http.bodies import documented, json_body
from service.http.context import Context
from service.http.problems import BARE_ERRORS
from service.runtime.classification import ClassifyRequest, LabelScore
from service.runtime.qa import AnswerReply, AnswerRequest, AnswerSpan

router = APIRouter(tags=["adapters"], responses=BARE_ERRORS)

_UNUSED = "Accepted and not used: the reader chooses its own windows"


class Parameters(Strict):
    top_k: int | None = Field(None, ge=1)
    adaptation: Mode | None = None
    version: int | None = Field(None, ge=0)
    timeout_ms: float | None = Field(None, gt=0)

    def ours(self) -> dict[str, Any]:
        return self.model_dump(include={"adaptation", "version", "timeout_ms"})


class ClassificationParameters(Parameters):
    function_to_apply: Literal["softmax"] = "softmax"  # the scores are probabilities, with no logits behind


class QaParameters(Parameters):
    handle_impossible_answer: bool = False
    max_answer_len: int | None = Field(None, ge=1, description="In words")
    align_to_words: bool | None = Field(None, description=_UNUSED)
    doc_stride: int | None = Field(None, description=_UNUSED)
    max_question_len: int | None = Field(None, description=_UNUSED)
    max_seq_len: int | None = Field(None, description=_UNUSED)


class Question(Strict):
    question: str
    context: str


_INPUT = {"anyOf": [{"type": "string"}, Question.model_json_schema()]}
_PARAMETERS = {"anyOf": [form.model_json_schema() for form in (ClassificationParameters, QaParameters)]}


class HuggingFaceRequest(Strict, json_schema_extra={"additionalProperties": True}):
    inputs: Annotated[Any, WithJsonSchema({"anyOf": [_INPUT, {"type": "array", "items": _INPUT}]})] = Field(
        examples=["my card hasn't arrived"]
    )
    parameters: Annotated[dict[str, Any], WithJsonSchema(_PARAMETERS)] = Field(default_factory=dict)


Answers = AnswerSpan | list[AnswerSpan]


@router.post("/hf/{model}", openapi_extra=documented(HuggingFaceRequest))
async def hugging_face(
    request: Request, parts: Context, model: str
) -> list[list[LabelScore]] | AnswerSpan | list[Answers]:
    """Labels texts, or answers questions, according to the model's kind."""
    form = envelope(HuggingFaceRequest, await json_body(request, parts.settings))
    in_array = isinstance(form.inputs, list)
    inputs = form.inputs if in_array else [form.inputs]
    if len(inputs) > parts.settings.max_batch:
        raise TooLarge(f"there are more inputs than {parts.settings.cite('max_batch')}")
    kind = (await parts.registry.version(model)).kind
    if kind is Kind.CLASSIFICATION:
        return await _classify(request, model, inputs, form.parameters, parts.settings)
    if kind is Kind.QA:
        answers = await _answer(request, model, inputs, form.parameters, parts.settings)
        return answers if in_array else answers[0]  # type: ignore[return-value]  # lists are invariant
    raise InvalidInput(f"{model!r} is a {kind} model, and this route serves classification and QA")


async def _classify(
    request: Request, model: str, texts: list[Any], given: dict[str, Any], limits: Limits
) -> list[list[LabelScore]]:
    if not all(isinstance(text, str) for text in texts):
        raise InvalidInput(f"{model!r} is a classification model, so 'inputs' is a text or a list of texts")
    parameters = validated(ClassificationParameters, given, "parameter")
    shared = parameters.ours() | {"model": model, "top_k": parameters.top_k or limits.max_labels}
    replies = await replies_to(request, ClassifyRequest, [shared | {"text": text} for text in texts])
    return [reply.scores for reply in replies]


async def _answer(
    request: Request, model: str, questions: list[Any], given: dict[str, Any], limits: Limits
) -> list[Answers]:
    if not all(isinstance(question, dict) for question in questions):
        raise InvalidInput(f"{model!r} is a qa model, so 'inputs' has a 'question' and a 'context'")
    parameters = validated(QaParameters, given, "parameter")
    top_k = parameters.top_k or 1
    wanted = max(top_k, limits.max_spans) if parameters.max_answer_len else top_k
    shared = parameters.ours() | {"model": model, "top_k": wanted}
    bodies = [shared | dict(validated(Question, question)) for question in questions]
    ranked = [_spans(reply, parameters) for reply in await replies_to(request, AnswerRequest, bodies)]
    return [spans[0] if top_k == 1 else spans[:top_k] for spans in ranked]


def _spans(reply: AnswerReply, parameters: QaParameters) -> list[AnswerSpan]:
    longest = parameters.max_answer_len
    spans = [span for span in reply.answers if longest is None or len(span.answer.split()) <= longest]
    nothing = AnswerSpan(answer="", score=reply.score if reply.no_answer else 0.0, start=0, end=0)
    # Every span scores 0 where an operator has taught that there is no answer.
    is_hopeless = not any(span.score for span in spans)
    if is_hopeless or (reply.no_answer and parameters.handle_impossible_answer):
        return [nothing, *spans]
    return spans
