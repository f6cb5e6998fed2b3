"""More to replay than the exemplars: new acts made from theirs, worded by the network before it changes."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence

from everlearn.core.reports import Progress
from everlearn.generation.networks.generator import Generator
from everlearn.generation.shapes import Shape, placeholders, placeholders_in
from everlearn.generation.templates import Aligned

_KEPT, _BORROWED = 0.8, 0.5  # the chances of each item of the first act, and of the second
_TRIES_FOR_EACH = 5
_EPOCHS_WORTH, _MOST = 3, 3_000
_WORDED_AT_ONCE = 64


def rehearsals(
    generator: Generator,
    exemplars: Sequence[Aligned],
    each_epoch: float,
    seed: int,
    on_progress: Callable[[Progress], None],
) -> list[Aligned]:
    """A wording with a missing or an extra value is left out."""
    if not exemplars:
        return []
    count = min(math.ceil(_EPOCHS_WORTH * each_epoch), _MOST)
    shapes, rows = _crossed([row.shape for row in exemplars], count, random.Random(seed)), []
    for start in range(0, len(shapes), _WORDED_AT_ONCE):
        on_progress(Progress(stage="rehearsing", fraction=round(start / len(shapes), 2)))
        part = shapes[start : start + _WORDED_AT_ONCE]
        for shape, beam in zip(part, generator.propose(part), strict=True):
            sound = (one for one in beam if placeholders_in(one) == placeholders(shape))
            if template := next(sound, None):
                rows.append(Aligned(shape, template, None))
    return rows


def _crossed(shapes: Sequence[Shape], count: int, draws: random.Random) -> list[Shape]:
    """Each is most of one act, and some items of another in its domain."""
    by_domain = defaultdict(list)
    for shape in shapes:
        by_domain[shape[0].domain].append(shape)
    made: dict[Shape, None] = {}
    for first in draws.choices(shapes, k=_TRIES_FOR_EACH * count):
        parts = [part for part in first if draws.random() < _KEPT]
        intents, slots = {part.intent for part in parts}, {part.slot for part in parts}
        parts += [
            part
            for part in draws.choice(by_domain[first[0].domain])
            if (part.intent in intents or part.asks) and part.slot not in slots and draws.random() < _BORROWED
        ]
        if parts and len(made) < count:
            made[tuple(sorted(parts, key=lambda part: part.asks))] = None
    return list(made)
