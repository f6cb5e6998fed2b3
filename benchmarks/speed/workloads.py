"""What the servers are taught and asked."""

import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.running import learn_once, read_rows
from everlearn.acts import parse_act
from everlearn.core.settings import Limits
from everlearn.generation.networks.prompts import Prompt
from everlearn.generation.shapes import Shape, items_of, shape_of
from service.local_server import LocalServer

Rows = list[dict[str, Any]]

_ROWS_OF_A_DOMAIN = _QUESTIONS = 300
_LIMITS = Limits()


def shape(row: dict[str, Any]) -> Shape:
    return shape_of(parse_act(row["act"], _LIMITS))


def as_prompts(requests: Rows) -> Rows:
    """The peers are spared reading the act and filling the values in."""
    return [request | {"text": Prompt(shape(request)).text} for request in requests]


@dataclass(frozen=True)
class Workloads:
    data: Path
    domains: int  # of the 16 Schema-Guided ones

    def acts(self, split: str, rows: slice = slice(None)) -> Rows:
        folders = sorted((self.data / "generation" / "sgd").iterdir())[:: 16 // self.domains]
        return [row for folder in folders for row in read_rows(folder / f"{split}.jsonl.gz")[rows]]

    @cached_property
    def taught_acts(self) -> Rows:
        return self.acts("train", slice(_ROWS_OF_A_DOMAIN))

    @cached_property
    def test_acts(self) -> Rows:
        return [{"act": row["act"]} for row in self.acts("test")]

    @cached_property
    def new_shapes(self) -> Rows:
        """Each once. None was taught, so no stored sentence can stand in for the network."""
        taught = {items_of(shape(row)) for row in self.taught_acts}
        found = {
            items_of(shape(row)): row for split in ("train", "valid", "test") for row in self.acts(split)
        }
        return _shuffled([{"act": row["act"]} for items, row in found.items() if items not in taught])

    def texts(self, split: str = "test") -> Rows:
        return _shuffled(read_rows(self.data / "classification" / "clinc150" / f"{split}.jsonl.gz"))

    def questions(self, split: str = "test") -> Rows:
        return _shuffled(read_rows(self.data / "qa" / "squad" / f"{split}.jsonl.gz"))

    def requests(self, name: str) -> Rows:
        if name == "classify":
            return [{"text": row["text"]} for row in self.texts()]
        if name == "answer":
            return [{"question": row["question"], "context": row["context"]} for row in self.questions()]
        return self.test_acts if name == "test acts" else self.new_shapes

    def endless(self, name: str) -> Iterator[dict[str, Any]]:
        """Each lap has its number added, since equal requests would share one computation."""
        field, requests = "text" if name == "classify" else "question", self.requests(name)
        return (one | {field: f"{one[field]} {lap}"} for lap in count() for one in requests)

    def install(self, classifier: Path, folder: Path) -> None:
        """Three models. One pass over the acts is enough for sentences of the usual length."""
        if not folder.exists():
            shutil.copytree(classifier, folder)
        with LocalServer(folder) as server:
            learn_once(server, "acts", self.taught_acts, epochs=1)
            learn_once(server, "more acts", self.acts("valid", slice(5)), epochs=1)
            learn_once(server, "questions", self.questions("train")[:_QUESTIONS])


def _shuffled(rows: Rows) -> Rows:
    return random.Random(0).sample(rows, len(rows))
