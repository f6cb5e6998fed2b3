"""The kinds of model. The pipeline reaches them only through this table."""

from everlearn.core.examples import Kind
from learner.classification import spec as classification
from learner.generation import spec as generation
from learner.qa import spec as qa

LEARNERS = {Kind.GENERATION: generation.SPEC, Kind.CLASSIFICATION: classification.SPEC, Kind.QA: qa.SPEC}
