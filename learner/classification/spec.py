"""How a classifier is trained and judged."""

from collections import defaultdict

from everlearn.classification.example import ClassificationExample
from learner.classification.method import learn
from learner.spec import Baseline, LearnerSpec, Metric
from learner.training import Domain
from memory_store.classification import renamings_since


def _baseline(domain: Domain[ClassificationExample]) -> Baseline:
    """Counts each label alike, so that always giving the commonest one is guessing too."""
    groups = defaultdict(list)
    for row in domain.newly_held_out:
        groups[row.example.label].append(row)
    return Baseline("balanced accuracy", list(groups.values()), 100 / max(len(groups), 1))


SPEC = LearnerSpec(
    learn, Metric("accuracy"), _baseline, case_metric=Metric("accuracy"), edits_since=renamings_since
)
