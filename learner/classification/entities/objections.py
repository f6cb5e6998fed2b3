"""The gate's rules on a trained tagger: no fall on the earlier rows, and no failed case."""

from collections.abc import Iterator, Mapping, Sequence

from everlearn.classification.entities.scores import entity_scores
from everlearn.core.errors import excerpt
from learner.classification.entities.evaluator import Outcome
from learner.gate import is_beyond_noise

# A model has many entities, and a sound new one takes some spans from the nearest old one.
_STANDARD_ERRORS, _ENTITY_MARGIN = 2.6, 25.0


def falls(pairs: Sequence[tuple[Outcome, Outcome]], margin: float) -> list[str]:
    """Compares each earlier row's outcome before and after: for each entity, and for all together."""
    entities = sorted({place[2] for before, _ in pairs for place in before.marked})
    reasons: list[str] = []
    for entity in entities:
        own = [(before.of([entity]), after.of([entity])) for before, after in pairs]
        reasons += _fall(f"the entity {excerpt(entity)}", own, max(margin, _ENTITY_MARGIN))
    return reasons or list(_fall("the earlier entities", pairs, margin))


def failed_cases(cases: Mapping[int, Outcome]) -> list[str]:
    return [
        f"it fails the must-pass case {case} by its entities" for case, one in cases.items() if one.errors
    ]


def _fall(subject: str, pairs: Sequence[tuple[Outcome, Outcome]], margin: float) -> Iterator[str]:
    then, now = (entity_scores(pair[side] for pair in pairs)["entity_f1"] or 0 for side in (0, 1))
    losses = [after.errors - before.errors for before, after in pairs]
    if then - now > margin and is_beyond_noise(losses, _STANDARD_ERRORS):
        yield (
            f"F1 on {subject} falls from {then:.1f} to {now:.1f}, and {sum(loss > 0 for loss in losses)} "
            "earlier rows get worse: check whether the new rows leave such spans unmarked, or name them "
            "otherwise"
        )
