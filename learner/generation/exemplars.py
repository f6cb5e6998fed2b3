"""Prioritized exemplars: the rows that are both typical of a task and unlike each other."""

from collections import Counter
from collections.abc import Sequence

from everlearn.generation.shapes import Shape


def prioritize(shapes: Sequence[Shape], losses: Sequence[float], beta: float) -> list[tuple[int, float]]:
    """Every row's index and priority U = loss · |slots|^β, in the order that Algorithm 1 takes them.

    The algorithm passes over the rows by rising U again and again, taking one row of each slot set in a
    pass. So a row's pass is its rank within its slot set, and one sort does it all.
    """
    slot_sets = [frozenset(part for part in shape if part.slot) for shape in shapes]
    priorities = [loss * len(slots) ** beta for loss, slots in zip(losses, slot_sets, strict=True)]
    rising = sorted(range(len(shapes)), key=lambda index: (priorities[index], losses[index]))
    taken: Counter[object] = Counter()
    passes = {}
    for index in rising:
        # Rows with no slots would be one set, in which a greeting crowds out the goodbye.
        slot_set = slot_sets[index] or frozenset(shapes[index])
        passes[index] = taken[slot_set]
        taken[slot_set] += 1
    return [(index, priorities[index]) for index in sorted(rising, key=passes.__getitem__)]
