"""Uploads to a generator that knows 300 rows of the domain. Only the rules that need no training are run."""

import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

from benchmarks.gate import uploads
from benchmarks.gate.uploads import SIZES, Outcome, outcome_of, read, scrambled, sorted_alone
from benchmarks.papers.course import VectorsInRam
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.options import GenerationOptions
from learner.generation.audit import audit
from learner.generation.domain_rows import DomainRows
from learner.training import Audit, TrainingInput

Examples = list[GenerationExample]

_OLD_ROWS = 300
_DOMAINS = ("buses", "flights", "banks", "events", "homes", "hotels", "rentalcars", "restaurants")


class Trials(uploads.Trials):
    def run(self, seed: int) -> list[Outcome]:
        draws, folder = random.Random(f"{self.split} {seed}"), self.data / "generation" / self.name
        folder /= _DOMAINS[seed % len(_DOMAINS)] if self.name == "sgd" else ""
        old = draws.sample(read(GenerationExample, folder, "train"), _OLD_ROWS)
        pool = read(GenerationExample, folder, self.split)
        pair = _commonest_pair(old)
        outcomes = []
        for size in SIZES:
            rows = draws.sample(pool, size)
            noisy = scrambled(rows[: round(0.05 * size)], "text", draws) + rows[round(0.05 * size) :]
            with_pair = [row for row in pool if set(pair) <= _slots(row)]
            tasks = {
                "texts scrambled": ([], scrambled(rows, "text", draws)),
                "texts sorted": ([], sorted_alone(rows, "text")),
                "two slots exchanged, in any rows": (old, _exchanged(rows, *pair)),
                "two slots exchanged, in rows that have both": (old, _exchanged(with_pair[:size], *pair)),
                "sound: a first task": ([], rows),
                "sound: more rows": (old, rows),
                "sound: 5% noise": (old, noisy),
            }
            outcomes += [outcome_of(name, size, self._audited(*task)) for name, task in tasks.items()]
        return outcomes

    def _audited(self, old: Examples, new: Examples) -> Audit:
        stored = self.domain(self.name, old).uploaded
        domain = replace(self.domain(self.name, new), remembered=[(row, 0.0) for row in stored])
        inputs = TrainingInput(
            [domain], GenerationOptions(), None, stored, VectorsInRam(), self.device, print
        )
        delexicalizer = Delexicalizer.learned([(self.name, example) for example in (*old, *new)])
        return audit(inputs, [DomainRows.of(domain, delexicalizer)], delexicalizer)


def _slots(example: GenerationExample) -> set[str]:
    return {item.slot for item in example.act if item.slot and item.value and item.value in example.text}


def _commonest_pair(examples: Examples) -> tuple[str, str]:
    """Finds the two slots that most often go together, and prefers two that share values, as cities do."""
    values: dict[str, set[str | None]] = {}
    for item in (item for example in examples for item in example.act if item.slot):
        values.setdefault(item.slot or "", set()).add(item.value)
    counts = Counter(pair for example in examples for pair in combinations(sorted(_slots(example)), 2))
    return max(
        counts, key=lambda pair: counts[pair] * (3 if len(values[pair[0]] & values[pair[1]]) > 2 else 1)
    )


def _exchanged(examples: Examples, one: str, other: str) -> Examples:
    names = {one: other, other: one}
    return [
        replace(row, act=tuple(replace(item, slot=names.get(item.slot or "", item.slot)) for item in row.act))
        for row in examples
    ]
