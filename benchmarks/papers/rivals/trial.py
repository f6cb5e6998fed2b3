"""One system, taught one set of intents in increments."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Trial:
    system: Literal["everlearn", "setfit", "adaptive-classifier"]
    data: str
    backbone: str

    # SetFit's own
    steps: int | None = None
    learning_rate: float | None = None
