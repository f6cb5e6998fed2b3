"""One run of one method through one order of tasks."""

from dataclasses import dataclass
from typing import Any, Literal

ORDERS = ["052134", "140532", "203145", "324015", "421503", "532014"]  # each digit numbers a domain


@dataclass(frozen=True)
class Trial:
    order: str
    backbone: str = "sclstm"
    most_rows: int | None = None  # of each task and split
    seed: int = 0

    replay: Literal["none", "all", "joint", "prioritized", "random", "herding"] = "prioritized"
    budget: int = 250
    pseudo: bool = False  # exemplars' sentences are the network's own
    ewc: float = 0.0  # λ_base
    adaptive: bool = True
    trains_on_exemplars: bool = True  # False leaves them to the Fisher information alone
    l2: float = 0.0
    distillation: float = 0.0
    dropout: float = 0.0

    # With these, the product's own method runs in place of all the above but `replay`, where "all" goes on
    # with every task so far, and "joint" learns them all as one.
    options: dict[str, Any] | None = None
