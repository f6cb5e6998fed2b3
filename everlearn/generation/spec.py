"""Generation, as the shared code sees it."""

from everlearn.core.spec import KindSpec
from everlearn.generation.example import GenerationExample
from everlearn.generation.options import GenerationOptions

SPEC = KindSpec(default_model="generator", example=GenerationExample, options=GenerationOptions)
