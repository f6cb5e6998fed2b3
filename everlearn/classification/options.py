"""What a classification task's `options` may set."""

from pydantic import Field

from everlearn.core.options import Backbone, MbpaOptions


class ClassificationOptions(MbpaOptions):
    from_settings = (("backbone", "classifier_backbone"),)

    backbone: Backbone = ""
    tune_below: float = Field(default=85.0, ge=0, le=101)
