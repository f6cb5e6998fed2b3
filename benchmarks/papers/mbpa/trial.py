"""One run of one way of training through one order of data sets."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Trial:
    kind: Literal["classification", "qa"]
    order: int
    backbone: str
    rows: int  # to train on, of each set
    test_rows: int  # of each set. Half as many are for validation

    # `stream` is one pass, with sparse replay if `replay_share` is above 0. `joint` is MTL.
    training: Literal["stream", "agem", "joint", "product"] = "stream"
    learning_rate: float = 1e-4
    replay_share: float = 0.0
    write_probability: float = 1.0
    epochs: int = 1  # of `joint`
    neighbours: tuple[int, ...] = (32,)  # each K to adapt with
    fully_adapted_rows: int = 0  # of each test set
    options: dict[str, Any] | None = None  # of `product`
