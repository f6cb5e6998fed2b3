"""The kinds of model that can be evaluated. The shared code reaches them only through this table."""

from everlearn.core.examples import Kind
from service.evaluation import classification, generation, qa

EVALUATIONS = {Kind.GENERATION: generation.SPEC, Kind.CLASSIFICATION: classification.SPEC, Kind.QA: qa.SPEC}
