"""Classification, as the service sees it."""

from collections.abc import Collection, Sequence
from typing import Any, ClassVar, Literal

from everlearn.classification.twins import spelling_twins, twin_note
from everlearn.core.settings import Limits
from everlearn.core.wire.inference import Classification, LabelScore
from service.runtime.base import Runtime
from service.runtime.classification.runtime import ClassificationRuntime, ClassifyRequest
from service.runtime.spec import AgentText, Column, Counted, HuggingFaceTask, ServingSpec, Signature


class TextClassification(HuggingFaceTask):
    """The parameters of Hugging Face's text classification."""

    input_type = str
    input_schema: ClassVar = {"type": "string"}
    input_hint = "is a text or a list of texts"
    output_type = list[list[LabelScore]]

    function_to_apply: Literal["softmax"] = "softmax"  # the scores are probabilities, with no logits behind

    def request_fields(self, given: str, limits: Limits) -> dict[str, Any]:
        return {"text": given, "top_k": self.top_k or limits.max_labels}

    def output(self, replies: Sequence[Classification], in_array: bool) -> list[list[LabelScore]]:
        return [reply.scores for reply in replies]


def _labels_of(runtime: Runtime | None) -> list[str]:
    return runtime.labels if isinstance(runtime, ClassificationRuntime) else []


def _notes_on_labels(labels: Collection[str], runtime: Runtime | None) -> list[str]:
    return [twin_note(*pair) for pair in spelling_twins(labels, _labels_of(runtime))]


def _counted(reply: Classification) -> Counted:
    return Counted("out_of_scope") if reply.out_of_scope else Counted(label=reply.label, score=reply.score)


SPEC = ServingSpec(
    route="classify",
    description="Labels a text, and finds its entities.",
    request=ClassifyRequest,
    reply=Classification,
    load=ClassificationRuntime,
    default_backbones=lambda settings: {settings.classifier_backbone: "encoder"},
    can_answer=lambda runtime: bool(_labels_of(runtime)),
    labels_of=_labels_of,
    notes_on_labels=_notes_on_labels,
    traffic_of=_counted,
    hugging_face=TextClassification,
    agent_text=AgentText(
        tool="Gives a user's message one of the labels that the model has learned, and finds its entities. "
        "`score` is the label's probability. If `out_of_scope` is true, no label fits: don't act on `label`.",
        example='{"text": "I lost my card", "label": "card_lost"}',
    ),
    open_inference=Signature(
        inputs=("text",),
        parameters=("top_k", "adaptation", "timeout_ms"),
        outputs={
            "label": Column("BYTES", "label"),
            "score": Column("FP32", "score"),
            "out_of_scope": Column("BOOL", "out_of_scope"),
            "labels": Column("BYTES", "label", "scores"),
            "scores": Column("FP32", "score", "scores"),
        },
    ),
)
