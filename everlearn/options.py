"""What a task's `options` may set, for each kind of model."""

from typing import Literal

from pydantic import Field

from everlearn.examples import Kind
from everlearn.validation import Strict

# These belong to the model, so a task that leaves them out keeps its parent version's.
INHERITED = ("backbone", "memory_budget")


class GenerationOptions(Strict):
    backbone: Literal["sclstm"] = "sclstm"
    method: Literal["arper", "finetune"] = "arper"
    memory_budget: int = Field(250, ge=1, le=1_000_000)
    ewc_weight: float = Field(300.0, ge=0)
    beta: float = Field(0.5, ge=0, le=10)
    learning_rate: float = Field(5e-3, gt=0, le=1)
    batch_size: int = Field(64, ge=1, le=4096)
    dropout: float = Field(0.25, ge=0, lt=1)
    epochs: int = Field(100, ge=1, le=10_000)
    patience: int = Field(5, ge=1, le=10_000)
    seed: int = Field(0, ge=0, lt=2**32)


Options = GenerationOptions
OPTION_TYPES: dict[Kind, type[Options]] = {Kind.GENERATION: GenerationOptions}
