"""How a generator is trained and judged."""

from learner.generation.arper import learn
from learner.spec import LearnerSpec, Metric

SPEC = LearnerSpec(
    learn, Metric("served_bleu", factor=100), case_metric=Metric("plain", factor=-1, offset=100)
)
