"""The task options that several kinds of model share."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from everlearn.core.validation import Strict

Backbone = Annotated[str, Field(min_length=1, max_length=1000)]


class Options(Strict):
    """The options that a task of any kind takes."""

    # These belong to the model, so a task that leaves them out keeps its parent version's.
    inherited: ClassVar[tuple[str, ...]] = ("backbone", "memory_budget")
    from_settings: ClassVar[tuple[tuple[str, str], ...]] = ()  # options whose default is a setting

    seed: int = Field(default=0, ge=0, lt=2**32)


class MbpaOptions(Options):
    """The options of the kinds that have an episodic memory and adapt on it."""

    inherited = (
        *Options.inherited,
        "method",
        "write_probability",
        "neighbours",
        "adaptation_steps",
        "full_step",
    )

    method: Literal["auto", "mbpa"] = "auto"
    memory_budget: int = Field(default=100_000, ge=1, le=10_000_000)
    write_probability: float = Field(default=1.0, gt=0, le=1)
    neighbours: int = Field(default=32, ge=1, le=2048)  # FAISS's limit on a GPU
    adaptation_steps: int = Field(default=30, ge=1, le=1000)
    full_step: float = Field(default=5e-3, gt=0, le=1)
    # For the method `mbpa` alone.
    learning_rate: float = Field(default=3e-5, gt=0, le=1)
    batch_size: int = Field(default=32, ge=1, le=4096)
    replay_interval: int = Field(default=1000, ge=1)
    replay_size: int = Field(default=10, ge=0, le=4096)
