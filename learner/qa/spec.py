"""How a reader is trained and judged."""

from everlearn.qa.example import QaExample
from learner.qa.method import learn
from learner.spec import Baseline, LearnerSpec, Metric
from learner.training import Domain

_F1_BY_CHANCE = 10.0  # common words give any span a little


def _baseline(domain: Domain[QaExample]) -> Baseline:
    """Leaves out the rows with no answer, which a reader that never answers would get right."""
    return Baseline("f1", [[row for row in domain.newly_held_out if row.example.answers]], _F1_BY_CHANCE)


SPEC = LearnerSpec(learn, Metric("f1"), _baseline, case_metric=Metric("f1"))
