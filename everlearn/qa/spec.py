"""Question answering, as the shared code sees it."""

from everlearn.core.errors import excerpt
from everlearn.core.examples import Example
from everlearn.core.spec import KindSpec
from everlearn.qa.corpora import PASSAGES
from everlearn.qa.editions import superseded_in_memory
from everlearn.qa.options import QaOptions
from everlearn.qa.questions import parse_question
from everlearn.qa.rows import Passage, QaRow, Reference


def _described(example: Example) -> str:
    if isinstance(example, Passage) and (name := example.file or example.title):
        return f"in {excerpt(name, 100)}"
    return excerpt(example.text, 100)


SPEC = KindSpec(
    default_model="reader",
    example=QaRow,
    options=QaOptions,
    fields={"question": (), "context": ("passage",), "answers": ("answer", "answer_text", "answers_text")},
    markers=("question", "context"),
    precedence=2,
    optional_fields={
        "answer_start": ("answers_answer_start",),
        **dict.fromkeys(("document", "title", "url", "section", "page", "file", "edition"), ()),
        **dict.fromkeys(("is_table_row", "tied_to", "source_heading"), ()),
    },
    substitutes={"section": "label"},  # an FAQ's category tells apart two entries with one question
    other_forms=(("question", "answers"), ("question", "tied_to"), ("document",), ("context", "edition")),
    json_fields=("answers", "answer_start"),
    passage_fields=("context", "passage", "answer", "tied_to"),
    name_fields=("title", "file", "url"),
    corpora=PASSAGES,
    has_one_answer=True,
    trains_on_taught=True,
    parse_to_evaluate=parse_question,
    describe=_described,
    is_reference=lambda example: isinstance(example, Reference),
    superseded=superseded_in_memory,
)
