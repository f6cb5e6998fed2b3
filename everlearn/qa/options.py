"""What a question-answering task's `options` may set."""

from pydantic import Field

from everlearn.core.options import Backbone, MbpaOptions


class QaOptions(MbpaOptions):
    inherited = (*MbpaOptions.inherited, "question_backbone", "answer_bias", "no_answer_loss")
    from_settings = (("backbone", "reader_backbone"), ("question_backbone", "question_backbone"))

    backbone: Backbone = ""
    question_backbone: Backbone = ""
    answer_bias: float = Field(default=6.0, ge=0, le=100)
    no_answer_loss: float = Field(default=3.0, ge=0, le=100)
