"""Question answering, as the shared code sees it."""

from everlearn.core.spec import KindSpec
from everlearn.qa.example import QaExample
from everlearn.qa.options import QaOptions

SPEC = KindSpec(default_model="reader", example=QaExample, options=QaOptions)
