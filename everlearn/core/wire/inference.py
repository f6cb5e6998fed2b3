"""The replies of `/generate`, `/classify` and `/answer`."""

from typing import Annotated, Any

from pydantic import Field

from everlearn.core.wire.base import Reply, known_values


class InferenceReply(Reply):
    """Names the weights and the state of the memory that gave a reply."""

    model: str
    version: int
    memory_revision: int


class Wording(Reply):
    """A sentence, and where it came from."""

    text: str
    source: Annotated[str, known_values(["model", "memory", "composed", "plain"])]


class Generation(InferenceReply, Wording):
    """The best sentence for a dialog act, and the next best."""

    alternatives: list[Wording]


class Neighbour(Reply):
    """A stored example that is near the request."""

    id: int
    distance: float
    example: dict[str, Any] | None = Field(
        default=None, description="Left out for an inference key", exclude_if=lambda value: value is None
    )


class AdaptedReply(InferenceReply):
    """A reply that drew on stored examples. `explain` lists them."""

    neighbours: list[Neighbour] | None = Field(default=None, exclude_if=lambda value: value is None)


class LabelScore(Reply):
    """A label and its probability."""

    label: str
    score: float


class Classification(AdaptedReply, LabelScore):
    """The best label for a text, and the `top_k` best."""

    scores: list[LabelScore]
    out_of_scope: bool
    familiarity: float | None = Field(description="Below 0 is out of scope")


class Span(Reply):
    """A part of the passage, with its place in characters."""

    answer: str
    score: float
    start: int
    end: int


class Answer(AdaptedReply, Span):
    """The best answer to a question, and the `top_k` best."""

    answers: list[Span] = Field(description="The best spans, even where none is good enough")
    no_answer: bool
