"""The tensors that each kind of model takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from everlearn.core.examples import Kind
from service.runtime.base import InferenceRequest
from service.runtime.classification import ClassifyRequest
from service.runtime.generation import GenerateRequest
from service.runtime.qa import AnswerRequest

Datatype = Literal["BYTES", "FP32", "INT64", "BOOL"]

_PADDING: dict[Datatype, Any] = {"BYTES": "", "FP32": 0.0, "INT64": 0}


@dataclass(frozen=True)
class Column:
    """One field of each reply or, with `ranked_in`, of each entry in that list of the reply."""

    datatype: Datatype
    field: str
    ranked_in: str | None = None

    def of(self, replies: Sequence[Any]) -> tuple[list[int], list[Any]]:
        """The shape, and the values row by row."""
        if self.ranked_in is None:
            return [len(replies)], [getattr(reply, self.field) for reply in replies]
        rows = [[getattr(entry, self.field) for entry in getattr(reply, self.ranked_in)] for reply in replies]
        width, padding = max(map(len, rows)), [_PADDING[self.datatype]]
        return [len(rows), width], [value for row in rows for value in row + padding * (width - len(row))]


@dataclass(frozen=True)
class Signature:
    form: type[InferenceRequest]
    inputs: tuple[str, ...]  # each is text
    parameters: tuple[str, ...]
    outputs: dict[str, Column]


SIGNATURES = {
    Kind.GENERATION: Signature(
        GenerateRequest,
        ("act",),
        ("domain", "n", "seed", "timeout_ms"),
        {
            "text": Column("BYTES", "text"),
            "source": Column("BYTES", "source"),
            "alternatives": Column("BYTES", "text", "alternatives"),
        },
    ),
    Kind.CLASSIFICATION: Signature(
        ClassifyRequest,
        ("text",),
        ("top_k", "adaptation", "timeout_ms"),
        {
            "label": Column("BYTES", "label"),
            "score": Column("FP32", "score"),
            "out_of_scope": Column("BOOL", "out_of_scope"),
            "labels": Column("BYTES", "label", "scores"),
            "scores": Column("FP32", "score", "scores"),
        },
    ),
    Kind.QA: Signature(
        AnswerRequest,
        ("question", "context"),
        ("top_k", "adaptation", "timeout_ms"),
        {
            "answer": Column("BYTES", "answer"),
            "score": Column("FP32", "score"),
            "start": Column("INT64", "start"),
            "end": Column("INT64", "end"),
            "no_answer": Column("BOOL", "no_answer"),
            "answers": Column("BYTES", "answer", "answers"),
            "scores": Column("FP32", "score", "answers"),
            "starts": Column("INT64", "start", "answers"),
            "ends": Column("INT64", "end", "answers"),
        },
    ),
}
