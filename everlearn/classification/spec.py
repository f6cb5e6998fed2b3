"""Classification, as the shared code sees it."""

from everlearn.classification.example import ClassificationExample
from everlearn.classification.options import ClassificationOptions
from everlearn.core.spec import KindSpec

SPEC = KindSpec(default_model="classifier", example=ClassificationExample, options=ClassificationOptions)
