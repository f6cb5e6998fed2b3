"""Chooses the rows that score a classifier, in folds that are each left out of one fit.

Each fold is scored by a head and a memory that lack it, and the parent is fitted again in the same way. The
head that is served is fitted on all rows. A small task scores only a few folds. A large model scores one
fold, of its held-out rows and some rows of each label, and scores the others only if a label seems lost.

Only held-out rows score a label that has a specialist, or a model that `mbpa` has trained, since those
networks have seen the other rows.
"""

import random
import zlib
from collections import defaultdict

from everlearn.classification.classifier import Rows
from everlearn.classification.example import ClassificationExample
from everlearn.core.examples import Row
from learner.mbpa.calibration import MIN_ROWS

_FOLDS = 5
_MAX_ROWS = 2_000  # past this, five fits take long, and some rows of each label say enough
_OF_EACH_LABEL = 10
_ENOUGH_FOR_A_SMALL_TASK = 60


def stratified_folds(rows: Rows, held_out: Rows) -> list[Rows]:
    """Cuts `rows` into folds. The first has all of `held_out`."""
    held_out_ids = {row.id for row in held_out}
    by_label = defaultdict(list)
    for row in rows:
        if not row.taught_at:
            by_label[row.example.label].append(row)
    total = sum(len(group) for group in by_label.values() if len(group) > 1)
    folds: list[list[Row[ClassificationExample]]] = [list(held_out), *([] for _ in range(_FOLDS - 1))]
    for label, group in by_label.items():
        if len(group) == 1 or total < MIN_ROWS:  # no fit could get a label's only row right
            continue
        # By a hash, since rows that are near in a file are often alike.
        group.sort(key=lambda row: (row.id not in held_out_ids, zlib.crc32(row.example.text.encode())))
        offset = random.Random(label).random()
        for rank, row in enumerate(group[: _OF_EACH_LABEL if total > _MAX_ROWS else None]):
            if row.id not in held_out_ids:
                folds[int(_FOLDS * (rank + offset) / len(group))].append(row)
    return [fold for fold in folds if fold]


def first_folds(folds: list[Rows], rows: int, uploaded: int) -> list[Rows]:
    """Gives as many folds as a task is worth, unless they then show that a label may be lost."""
    if rows <= _MAX_ROWS and uploaded >= MIN_ROWS:
        return folds
    return [fold for at, fold in enumerate(folds) if sum(map(len, folds[:at])) < _ENOUGH_FOR_A_SMALL_TASK]
