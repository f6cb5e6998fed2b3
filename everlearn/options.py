"""What a task's `options` may set, for each kind of model."""

import math
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from everlearn.examples import Kind
from everlearn.settings import Settings
from everlearn.validation import Strict, validated

Backbone = Annotated[str, Field(min_length=1, max_length=1000)]


class Options(Strict):
    # These belong to the model, so a task that leaves them out keeps its parent version's.
    inherited: ClassVar[tuple[str, ...]] = ("backbone", "memory_budget")
    from_settings: ClassVar[tuple[tuple[str, str], ...]] = ()  # options whose default is a setting

    seed: int = Field(default=0, ge=0, lt=2**32)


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


_TOKENS_IN_TWO_MINUTES = 42_000  # of new rows, through t5-small on two cores, with their share of replay
_FROM_NOTHING = {
    "sclstm": Training(30.0, 5e-3, 64, 0.25, math.inf, 100, 5, rehearsal_ratio=1.0),
    "scvae": Training(300.0, 2e-3, 64, 0.25, math.inf, 100, 5),
}


class GenerationOptions(Options):
    from_settings = (("backbone", "generator_backbone"),)

    backbone: Backbone = ""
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

    def training(self, new_rows: int, tokens: int) -> Training:
        # A pretrained network needs some 200 steps however few the rows, and more rows need fewer passes.
        epochs = max(1, min(round(100 / new_rows**0.58), 20, max(2, _TOKENS_IN_TWO_MINUTES // tokens)))
        pretrained = Training(30.0, 3e-3, 4 if new_rows < 150 else 8, 0.0, 0.5, epochs, None)
        defaults = _FROM_NOTHING.get(self.backbone, pretrained)
        return defaults._replace(**self.model_dump(include=set(Training._fields), exclude_none=True))


class MbpaOptions(Options):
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


class ClassificationOptions(MbpaOptions):
    from_settings = (("backbone", "classifier_backbone"),)

    backbone: Backbone = ""
    tune_below: float = Field(default=85.0, ge=0, le=101)


class QaOptions(MbpaOptions):
    inherited = (*MbpaOptions.inherited, "question_backbone", "answer_bias")
    from_settings = (("backbone", "reader_backbone"), ("question_backbone", "question_backbone"))

    backbone: Backbone = ""
    question_backbone: Backbone = ""
    answer_bias: float = Field(default=6.0, ge=0, le=100)


OPTION_TYPES: dict[Kind, type[Options]] = {
    Kind.GENERATION: GenerationOptions,
    Kind.CLASSIFICATION: ClassificationOptions,
    Kind.QA: QaOptions,
}


def given_options(kind: Kind, given: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Those that a request names, checked."""
    options = validated(OPTION_TYPES[kind], given, "option").model_dump(exclude_unset=True)
    settings.check_backbones(options)
    return options


def effective_options(
    kind: Kind, given: dict[str, Any], parents: dict[str, Any], settings: Settings
) -> Options:
    """A task's own options, over those it inherits, over the settings and the defaults."""
    form = OPTION_TYPES[kind]
    defaults = {name: getattr(settings, setting) for name, setting in form.from_settings}
    inherited = {name: parents[name] for name in form.inherited if name in parents}
    return validated(form, defaults | inherited | given, "option")
