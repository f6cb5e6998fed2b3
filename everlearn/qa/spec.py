"""Question answering, as the shared code sees it."""

from everlearn.core.spec import KindSpec
from everlearn.qa.corpora import PASSAGES
from everlearn.qa.example import QaExample
from everlearn.qa.options import QaOptions

SPEC = KindSpec(
    default_model="reader",
    example=QaExample,
    options=QaOptions,
    fields={"question": (), "context": ("passage",), "answers": ("answer", "answer_text", "answers_text")},
    markers=("question", "context"),
    precedence=2,
    optional_fields={"answer_start": ("answers_answer_start",)},
    json_fields=("answers", "answer_start"),
    passage_fields=("context",),
    corpora=PASSAGES,
    has_one_answer=True,
    trains_on_taught=True,
)
