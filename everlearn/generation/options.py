"""What a generation task's `options` may set."""

import math
from typing import Literal, NamedTuple

from pydantic import Field

from everlearn.core.options import Backbone, Options
from everlearn.core.settings import NO_VERIFIER


class Training(NamedTuple):
    """A generator's training values, once the backbone's defaults have filled the gaps."""

    ewc_weight: float
    learning_rate: float
    batch_size: int
    dropout: float
    replay_ratio: float
    epochs: int
    patience: int | None  # None is a fixed course, over which the learning rate falls to 0
    rehearsal_ratio: float = 0.0


_TOKENS_IN_TWO_MINUTES = 100_000  # through t5-small on two cores
_REPLAY_RATIO = 0.5
_FROM_NOTHING = {
    "sclstm": Training(30.0, 5e-3, 64, 0.25, math.inf, 100, 5, rehearsal_ratio=1.0),
    "scvae": Training(300.0, 2e-3, 64, 0.25, math.inf, 100, 5),
}


class GenerationOptions(Options):
    from_settings = (("backbone", "generator_backbone"), ("verifier_backbone", "verifier_backbone"))
    inherited = (*Options.inherited, "verifier_backbone")

    backbone: Backbone = ""
    verifier_backbone: Backbone = NO_VERIFIER
    method: Literal["arper", "finetune"] = "arper"
    memory_budget: int = Field(default=250, ge=1, le=1_000_000)
    beta: float = Field(default=0.5, ge=0, le=10)
    ewc_weight: float | None = Field(default=None, ge=0)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    batch_size: int | None = Field(default=None, ge=1, le=4096)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    replay_ratio: float | None = Field(default=None, gt=0, le=1_000_000)
    rehearsal_ratio: float | None = Field(default=None, ge=0, le=100)
    epochs: int | None = Field(default=None, ge=1, le=10_000)
    patience: int | None = Field(default=None, ge=1, le=10_000)

    def training(self, new_rows: int, tokens: int, replays: bool = False) -> Training:
        """Fills the gaps with the defaults for this many new rows, of this many tokens in all."""
        each_epoch = tokens * (1 + _REPLAY_RATIO) if replays else tokens
        # A pretrained network needs some 200 steps however few the rows, and more rows need fewer passes.
        epochs = max(
            1, min(round(120 / new_rows**0.58), 20, max(2, round(_TOKENS_IN_TWO_MINUTES / each_epoch)))
        )
        pretrained = Training(30.0, 3e-3, 4 if new_rows < 150 else 8, 0.0, _REPLAY_RATIO, epochs, None)
        defaults = _FROM_NOTHING.get(self.backbone, pretrained)
        return defaults._replace(**self.model_dump(include=set(Training._fields), exclude_none=True))
