"""MultiWOZ, cut into tasks by domain or by intent."""

import random
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from benchmarks.running import read_rows
from everlearn.core.examples import Row
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.templates import Aligned
from learner.training import Domain

DOMAINS = ["attraction", "booking", "hotel", "restaurant", "taxi", "train"]
INTENTS = ["inform", "request", "book", "recommend", "offerbooked", "nooffer", "select"]
SPLITS = ("train", "valid", "test")


@dataclass(frozen=True)
class Task:
    name: str
    rows: dict[str, list[Row[GenerationExample]]]  # by split

    @cached_property
    def templates(self) -> dict[str, list[Aligned]]:
        examples = {split: [(self.name, row.example) for row in rows] for split, rows in self.rows.items()}
        delexicalizer = Delexicalizer.learned(examples["train"])
        return {split: delexicalizer.rows(rows) for split, rows in examples.items()}

    def sound(self, split: str) -> list[Aligned]:
        """The rows whose text says what their act does, which are all that the product trains on."""
        return [row for row in self.templates[split] if not row.fault]

    @property
    def domain(self) -> Domain[GenerationExample]:
        return Domain(self.name, len(self.rows["train"]), self.rows["train"], [], self.rows["valid"])


def tasks_in(data: Path, order: str, most_rows: int | None) -> list[Task]:
    """`order` is digits that number the domains, or `intents`."""
    names = INTENTS if order == "intents" else [DOMAINS[int(digit)] for digit in order]
    tasks, ids, limits = (
        {name: Task(name, {split: [] for split in SPLITS}) for name in names},
        count(),
        Limits(),
    )
    for domain in DOMAINS:
        for split in SPLITS:
            for fields in read_rows(data / "generation" / "multiwoz" / domain / f"{split}.jsonl.gz"):
                name = _last_intent(fields["act"]) if order == "intents" else domain
                if name in tasks:
                    tasks[name].rows[split].append(Row(next(ids), GenerationExample.parse(fields, limits)))
    for rows in (rows for task in tasks.values() for rows in task.rows.values()):
        if most_rows and len(rows) > most_rows:
            rows[:] = random.Random(0).sample(rows, most_rows)
    return list(tasks.values())


def _last_intent(act: list[dict[str, str]]) -> str:
    """So that no task shows a later one's intent."""
    return max((item["intent"] for item in act if item["intent"] in INTENTS), key=INTENTS.index, default="")
