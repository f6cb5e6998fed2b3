"""Chooses the rows that are never trained on, and so can score every later version."""

from collections import Counter
from collections.abc import Sequence

from everlearn.reading.upload import Entry

MIN_TASK_ROWS = 60  # a smaller task needs every row to learn from
MAX_HELD_OUT = 200
SHARE = 0.1
_ROWS_OF_A_LABEL_FOR_EACH_HELD = 5


def choose_held_out(unseen: Sequence[Entry]) -> set[str]:
    """The digests to hold out, among a task's rows that the model has never stored.

    Taking the lowest digests makes the choice depend on the rows' content, and not on their order.
    """
    if len(unseen) < MIN_TASK_ROWS:
        return set()
    count = min(round(len(unseen) * SHARE), MAX_HELD_OUT)
    spare, chosen = Counter(entry.label for entry in unseen), set[str]()
    for entry in sorted(unseen, key=lambda entry: entry.digest):
        if len(chosen) < count and spare[entry.label] >= _ROWS_OF_A_LABEL_FOR_EACH_HELD:
            spare[entry.label] -= _ROWS_OF_A_LABEL_FOR_EACH_HELD
            chosen.add(entry.digest)
    return chosen
