"""Classification, as the shared code sees it."""

from everlearn.classification.example import ClassificationExample
from everlearn.classification.options import ClassificationOptions
from everlearn.core.spec import TEXT_ALIASES, KindSpec

SPEC = KindSpec(
    default_model="classifier",
    example=ClassificationExample,
    options=ClassificationOptions,
    fields={"text": TEXT_ALIASES, "label": ("intent", "category", "class")},
    markers=("label",),
    precedence=3,
    optional_fields={"entities": (), "expecting": (), "synonyms": ()},
    json_fields=("entities", "expecting", "synonyms"),
    substitutes={"text": "question"},
    vague_names=("category", "class"),
    has_one_answer=True,
    completed=ClassificationExample.completed_by,
    trains_on_taught=True,
)
