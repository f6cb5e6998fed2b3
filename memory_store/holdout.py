"""Chooses the rows that are never trained on, and so can score every later version."""

from collections.abc import Sequence

from everlearn.reading.upload import Entry

MIN_TASK_ROWS = 60  # a smaller task needs every row to learn from
MAX_HELD_OUT = 200
SHARE = 0.1


def choose_held_out(unseen: Sequence[Entry]) -> set[str]:
    """The digests to hold out, among a task's rows that the model has never stored.

    Taking the lowest digests makes the choice depend on the rows' content, and not on their order.
    """
    if len(unseen) < MIN_TASK_ROWS:
        return set()
    count = min(round(len(unseen) * SHARE), MAX_HELD_OUT)
    return set(sorted(entry.digest for entry in unseen)[:count])
