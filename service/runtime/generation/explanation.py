"""Says how a reply was verified, for `explain`."""

from everlearn.core.wire.inference import ExplainedItem, Explanation, RefusedWording
from everlearn.generation.realizer import Realization
from everlearn.generation.shapes import readable


def explanation(realization: Realization) -> Explanation:
    """Describes the best wording's items, and the best candidates that were refused."""
    confidences = next(iter(realization.wordings.values())).confidences
    items = [
        ExplainedItem(
            intent=part.intent,
            slot=part.slot or None,
            treatment="quoted" if part.placeholder else "expressed",
            confidence=confidences.get(part),
        )
        for part in realization.shape
    ]
    refused = [
        RefusedWording(template=readable(template), source=source, reason=reason)
        for template, source, reason in realization.refused
    ]
    return Explanation(items=items, refused=refused)
