"""Decides which rows a task's tagger is trained on, from which weights, and for how long.

With few marked rows, each task that changes them trains the tagger afresh on all of them, and on copies with
other values. With many, or once the memory's budget has dropped some, it goes on from the parent's tagger, on
the new rows and a sample of the earlier ones. After scoring, the tagger that is served trains briefly on the
scored rows too.
"""

import random
from dataclasses import replace
from typing import NamedTuple

from everlearn.classification.classifier import Rows
from everlearn.classification.entities.features import MAX_CHARS
from everlearn.classification.entities.tagger import Tagger
from learner.classification.entities import training
from learner.classification.entities.augmentation import with_other_values
from learner.classification.entities.encoding import PassageEncoder
from learner.classification.entities.rows import EntityRows
from learner.classification.entities.training import LEARNING_RATE, Sample, Schedule
from learner.classification.heads import ClassificationInput
from learner.mbpa.writing import without

_MAX_ROWS_AFRESH = 1_000  # past this, a task goes on from its parent's tagger, so that its cost is bounded
_MAX_ROWS, _MAX_CHARS = 20_000, 1_500_000  # of one fit, whose states take about 0.5 GB
_REPLAYED_FOR_EACH_NEW, _MIN_REPLAYED = 2, 500
_VARIANTS_OF_EACH, _MAX_VARIANTS = 3, 1_000
_MIN_STEPS = 100
_WORTH_A_SECOND_FIT = 0.04  # the share of the rows that the scored fit lacks


class Fits(NamedTuple):
    """A version's two taggers, which may be one."""

    scored: Tagger  # has not seen the scored rows, and is what the next task goes on from
    served: Tagger


def fit(
    inputs: ClassificationInput, rows: EntityRows, parent: Tagger | None, encoder: PassageEncoder
) -> Fits | None:
    """Trains without the scored rows, and then briefly with them. None if no row has a word to learn from."""
    rng = random.Random(inputs.options.seed)
    columns = {names: at for at, names in enumerate(rows.classes)}

    def samples(some: Rows) -> list[Sample]:
        return [
            training.sample_of(passage, row.example, columns, rows.unmarked_in(row))
            for row, passages in zip(some, encoder.passages(some), strict=True)
            for passage in passages
        ]

    usable = without(rows.annotated, rows.scored)
    parent = parent if len(usable) > _MAX_ROWS_AFRESH or rows.are_some_dropped else None
    new = bounded([row for row in usable if not parent or row.id in rows.new_ids])
    replayed = max(_REPLAYED_FOR_EACH_NEW * len(new), _MIN_REPLAYED) if parent else 0
    old = bounded(without(usable, new), min(replayed, _MAX_ROWS - len(new) // 2), seed=len(usable))
    count = min(_VARIANTS_OF_EACH * len(new), _MAX_VARIANTS) if len(new) <= _MAX_ROWS_AFRESH else 0
    variants = with_other_values(new, without(rows.memory, rows.scored) + list(new), count, rng)
    main, others = samples(new), samples(old) + samples(variants)
    if not (main := main or others):
        return None

    if parent:
        start = training.with_classes(parent, rows.classes)
        schedule = _schedule(2 * len(main), max(len(new) / max(len(usable), 1), 0.1) ** 0.5)
    else:
        start, schedule = training.untrained(rows.classes, main, inputs.device), _schedule(len(main), 1)
    start = replace(start, partial=rows.partial, dropped=rows.dropped, rows_digest=rows.digest)
    scored = training.trained(start, main, others, schedule, rng, inputs.on_progress)
    if len(rows.scored) < _WORTH_A_SECOND_FIT * len(rows.annotated):
        return Fits(scored, scored)
    briefly = Schedule(schedule.steps // 4, schedule.batch_size, LEARNING_RATE / 4)
    unseen = samples(bounded(rows.scored, _MAX_ROWS_AFRESH * 2))
    seen = main + others
    second = unseen + rng.sample(main, min(len(unseen), len(main)))
    return Fits(scored, training.trained(scored, second or main, seen, briefly, rng, inputs.on_progress))


def _schedule(samples: int, rate: float) -> Schedule:
    """Gives 16 passes over 500 samples, and 5 over 10,000."""
    batch_size = 16 if samples <= 2_000 else 32
    steps = round(8_000 * (samples / 500) ** 0.6 / batch_size)
    return Schedule(max(steps, _MIN_STEPS), batch_size, LEARNING_RATE * rate)


def bounded(rows: Rows, count: int = _MAX_ROWS, seed: int = 0) -> Rows:
    """Samples up to `count` rows, and fewer if they are long. Taught ones come first."""
    chosen, room = [], _MAX_CHARS
    for row in sorted(random.Random(seed).sample(rows, len(rows)), key=lambda row: not row.taught_at)[:count]:
        if (room := room - min(len(row.example.text), MAX_CHARS)) < 0:
            break
        chosen.append(row)
    return chosen
