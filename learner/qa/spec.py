"""How a reader is trained and judged."""

from learner.qa.method import learn
from learner.spec import LearnerSpec, Metric

SPEC = LearnerSpec(learn, Metric("f1"), case_metric=Metric("f1"))
