"""How a classifier is trained and judged."""

from functools import partial

from learner.classification.entities.method import with_entities
from learner.classification.method import learn
from learner.spec import LearnerSpec, Metric
from memory_store.classification import renamings_since

SPEC = LearnerSpec(
    partial(with_entities, learn),
    Metric("accuracy"),
    case_metric=Metric("accuracy"),
    edits_since=renamings_since,
)
