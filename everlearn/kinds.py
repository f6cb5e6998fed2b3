"""The kinds of model. The shared code reaches them only through this table."""

from everlearn.classification import spec as classification
from everlearn.core.examples import Kind
from everlearn.core.spec import KindSpec
from everlearn.generation import spec as generation
from everlearn.qa import spec as qa

KINDS: dict[Kind, KindSpec] = {
    Kind.GENERATION: generation.SPEC,
    Kind.CLASSIFICATION: classification.SPEC,
    Kind.QA: qa.SPEC,
}
DEFAULT_MODELS = {spec.default_model: kind for kind, spec in KINDS.items()}
PASSAGE_FIELDS = [field for spec in KINDS.values() for field in spec.passage_fields]
