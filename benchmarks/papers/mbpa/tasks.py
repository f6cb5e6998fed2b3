"""The paper's data sets, in its orders."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.papers.mbpa.trial import Trial
from benchmarks.running import read_rows
from everlearn.core.examples import Kind, Row
from everlearn.core.settings import Limits
from everlearn.kinds import KINDS
from learner.training import Domain

ORDERS = {
    "classification": [
        ["yelp", "agnews", "dbpedia", "amazon", "yahoo"],
        ["dbpedia", "yahoo", "agnews", "amazon", "yelp"],
        ["yelp", "yahoo", "amazon", "dbpedia", "agnews"],
        ["agnews", "yelp", "amazon", "yahoo", "dbpedia"],
    ],
    # NewsQA and SQuADShifts stand in for the two halves of TriviaQA.
    "qa": [
        ["quac", "newsqa", "squadshifts_amazon", "squad"],
        ["squad", "squadshifts_amazon", "quac", "newsqa"],
    ],
}
SPLITS = ("valid", "test")
_IDS_OF_A_FILE = 1_000_000


@dataclass(frozen=True)
class Task:
    domain: Domain[Any]  # with a tenth as many rows again held out, as on upload
    scored: dict[str, list[Row[Any]]]  # by split


def tasks_of(trial: Trial, data: Path) -> list[Task]:
    tasks = []
    for name in ORDERS[trial.kind][trial.order]:
        train, test = (_shuffled(trial.kind, data, name, split) for split in ("train", "test"))
        held_out = [replace(row, held_out=True) for row in train[trial.rows : trial.rows + trial.rows // 10]]
        scored = {"valid": train[-(trial.test_rows // 2) :], "test": test[: trial.test_rows]}
        if trial.rows + len(held_out) + len(scored["valid"]) > len(train):
            raise ValueError(f"{name} has only {len(train)} training rows")
        tasks.append(Task(Domain(name, trial.rows, train[: trial.rows], [], held_out), scored))
    return tasks


def _shuffled(kind: str, data: Path, name: str, split: str) -> list[Row[Any]]:
    """A row has one id in every trial, so that they can share its vectors. A passage's rows stay together."""
    first = (2 * ORDERS[kind][0].index(name) + (split == "test")) * _IDS_OF_A_FILE
    found, limits = read_rows(data / kind / name / f"{split}.jsonl.gz"), Limits()
    random.Random(0).shuffle(found)
    if kind == "qa" and split == "train":
        found.sort(key=lambda fields: random.Random(fields["context"]).random())
    return [
        Row(first + at, KINDS[Kind(kind)].example.parse(fields, limits)) for at, fields in enumerate(found)
    ]
