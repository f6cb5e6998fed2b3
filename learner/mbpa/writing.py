"""Random write, under a budget: which rows the next version's memory holds."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from everlearn.core.episodes import ExampleT
from everlearn.core.examples import Row
from learner.training import TrainingInput
from memory_store.records import Exemplar

_MIN_OF_EACH_GROUP = 3


def write_memory(
    inputs: TrainingInput[ExampleT, Any], group_of: Callable[[ExampleT, str], str]
) -> tuple[list[Exemplar], list[Row[ExampleT]]]:
    """Chooses the exemplars, and gives them with the memory's rows: theirs, and all taught ones.

    Each row draws a number once. It is written if that is below the probability, and the highest are dropped
    first. So a full memory is an even sample of all tasks. Every group, such as a label, keeps a row.
    """
    options = inputs.options
    rng = random.Random(options.seed + sum(domain.size for domain in inputs.domains))
    drawn: list[tuple[float, str, Row[ExampleT]]] = []
    for domain in inputs.domains:
        known = {row.id for row, _ in domain.remembered}
        drawn += [(number, domain.name, row) for row, number in domain.remembered]
        drawn += [(rng.random(), domain.name, row) for row in domain.uploaded if row.id not in known]
    drawn.sort(key=lambda entry: entry[0])

    seen: Counter[str] = Counter()
    ranked = []
    for number, name, row in drawn:
        group = group_of(row.example, name)
        rank = seen[group]
        seen[group] += 1
        if rank < _MIN_OF_EACH_GROUP or number < options.write_probability:
            ranked.append((min(rank, _MIN_OF_EACH_GROUP), Exemplar(row.id, name, number), row))
    ranked.sort(key=lambda entry: entry[0])
    taught = [row for row in inputs.parent_memory if row.taught_at]
    kept = ranked[: max(options.memory_budget - len(taught), len(seen))]
    return [exemplar for _, exemplar, _ in kept], distinct_rows([row for *_, row in kept], taught)


def distinct_rows(*lists: Sequence[Row[ExampleT]]) -> list[Row[ExampleT]]:
    """Gives each row once, by rising id, as a server loads them."""
    return sorted({row.id: row for rows in lists for row in rows}.values(), key=lambda row: row.id)


def without(rows: Sequence[Row[ExampleT]], left_out: Sequence[Row[ExampleT]]) -> list[Row[ExampleT]]:
    ids = {row.id for row in left_out}
    return [row for row in rows if row.id not in ids]
