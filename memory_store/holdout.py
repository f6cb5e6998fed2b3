"""Chooses the rows that no network is trained on, and so can score every later version."""

from collections import Counter
from collections.abc import Iterable
from heapq import nsmallest

from everlearn.core.entries import Entry

MIN_TASK_ROWS = 60  # a smaller task needs every row to learn from
MAX_HELD_OUT = 200
SHARE = 0.1
_ROWS_OF_A_LABEL_FOR_EACH_HELD = 5
_CANDIDATES = 50 * MAX_HELD_OUT  # enough even where most labels are too small to spare a row


def choose_held_out(unseen: Iterable[Entry]) -> set[str]:
    """Chooses the digests to hold out, among a task's rows that the model has never stored.

    Taking the lowest digests makes the choice depend on the rows' content, and not on their order.
    """
    spare = Counter[str | None]()

    def counted(entry: Entry) -> tuple[str, str | None]:
        spare[entry.label] += 1
        return entry.digest, entry.label

    lowest = nsmallest(_CANDIDATES, (counted(entry) for entry in unseen if not entry.is_reference))
    if spare.total() < MIN_TASK_ROWS:
        return set()
    count = min(round(spare.total() * SHARE), MAX_HELD_OUT)
    chosen: set[str] = set()
    for digest, label in lowest:
        if len(chosen) < count and spare[label] >= _ROWS_OF_A_LABEL_FOR_EACH_HELD:
            spare[label] -= _ROWS_OF_A_LABEL_FOR_EACH_HELD
            chosen.add(digest)
    return chosen
