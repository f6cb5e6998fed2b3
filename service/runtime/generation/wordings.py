"""Describes a served wording to the operator."""

from everlearn.core.wire.models import ServedWording
from everlearn.generation.realizer import Query, Realizer
from everlearn.generation.search import MAX_WORDINGS
from everlearn.generation.served import ServedTemplate
from everlearn.generation.shapes import readable, written
from everlearn.generation.surface import untokenized


def described(served: ServedTemplate, count: int, realizer: Realizer) -> ServedWording:
    """Gives the list's item, with what the realizer's pins say of its act now."""
    example = served.example()
    found = realizer.cached(Query(example.act, MAX_WORDINGS))
    pins = found.wordings if found and found.is_pinned else {}
    is_own = {text: pin.template == untokenized(served.template) for text, pin in pins.items()}
    latest = next(iter(pins), None)
    return ServedWording(
        act=written(served.shape),
        domains=sorted({part.domain for part in served.shape if part.domain}),
        template=readable(served.template),
        source=served.source,
        count=count,
        pinned=any(is_own.values()),
        replaced_by=latest if latest and not is_own[latest] else None,
        example=example.to_json(),
    )
