"""Scores found entities against the marked ones. A span counts only with its exact ends and its name."""

from collections.abc import Collection, Iterable

from everlearn.core.reports import Scores

Place = tuple[int, int, str]  # a span's start, its end, and its entity


def entity_scores(pairs: Iterable[tuple[Collection[Place], Collection[Place]]]) -> Scores:
    """Gives percentages over all the texts, from each one's marked and found spans."""
    right = marked = found = 0
    for wanted, given in pairs:
        right += len(set(wanted) & set(given))
        marked += len(wanted)
        found += len(given)
    return {
        "entity_f1": 200 * right / (marked + found) if marked + found else 100.0,
        "entity_precision": 100 * right / found if found else None,
        "entity_recall": 100 * right / marked if marked else None,
    }
