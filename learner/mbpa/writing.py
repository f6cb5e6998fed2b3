"""Random write, under a budget: which rows the next version's memory holds."""

import random
from collections import Counter
from collections.abc import Callable
from typing import Any, Generic, NamedTuple

from everlearn.core.episodes import ExampleT
from everlearn.core.examples import Row
from learner.training import TrainingInput
from memory_store.records import Exemplar

_MIN_OF_EACH_GROUP = 3


class Written(NamedTuple, Generic[ExampleT]):
    exemplars: list[Exemplar]
    rows: list[Row[ExampleT]]  # the exemplars, and all taught rows


def write_memory(
    inputs: TrainingInput[ExampleT, Any], group_of: Callable[[ExampleT, str], str]
) -> Written[ExampleT]:
    """Each row draws a number once. It is written if that is below the probability, and the highest go first.

    So a full memory is an even sample of all tasks. Every group, such as a label, keeps at least one row.
    """
    options, draws = inputs.options, random.Random(inputs.options.seed + sum(d.size for d in inputs.domains))
    drawn: list[tuple[float, str, Row[ExampleT]]] = []
    for domain in inputs.domains:
        known = {row.id for row, _ in domain.remembered}
        drawn += [(number, domain.name, row) for row, number in domain.remembered]
        drawn += [(draws.random(), domain.name, row) for row in domain.new if row.id not in known]
    drawn.sort(key=lambda entry: entry[0])

    seen: Counter[str] = Counter()
    ranked = []
    for number, name, row in drawn:
        rank = seen[group := group_of(row.example, name)]
        seen[group] += 1
        if rank < _MIN_OF_EACH_GROUP or number < options.write_probability:
            ranked.append((min(rank, _MIN_OF_EACH_GROUP), Exemplar(row.id, name, number), row))
    ranked.sort(key=lambda entry: entry[0])
    kept = ranked[: max(options.memory_budget - len(inputs.taught), len(seen))]
    return Written(
        [exemplar for _, exemplar, _ in kept], distinct_rows([row for *_, row in kept], inputs.taught)
    )


def distinct_rows(*lists: list[Row[ExampleT]]) -> list[Row[ExampleT]]:
    """By rising id, as a server loads them."""
    return sorted({row.id: row for rows in lists for row in rows}.values(), key=lambda row: row.id)
