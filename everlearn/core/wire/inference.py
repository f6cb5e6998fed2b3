"""The replies of `/generate`, `/classify` and `/answer`."""

from typing import Annotated, Any, Self

from pydantic import Field

from everlearn.core.wire.base import Reply, known_values

SourceName = Annotated[str, known_values(["model", "memory", "composed", "plain"])]


class InferenceReply(Reply):
    """Names the weights and the state of the memory that gave a reply."""

    model: str
    version: int
    memory_revision: int

    def without_examples(self) -> Self:
        """Gives the reply with no stored text in it, for a key that may not read the memory."""
        return self


class Wording(Reply):
    """A sentence, and where it came from."""

    text: str
    source: SourceName


class ExplainedItem(Reply):
    """How one item of an act was said."""

    intent: str
    slot: str | None
    treatment: Annotated[str, known_values(["quoted", "expressed"])]
    confidence: float | None = Field(description="The verifier's, from 0 to 1. Null for plain wording")


class RefusedWording(Reply):
    """A candidate that the verifier refused."""

    template: str
    source: str
    reason: str


class Explanation(Reply):
    """How a sentence was verified."""

    items: list[ExplainedItem]
    refused: list[RefusedWording] | None = Field(
        default=None, description="Left out for an inference key", exclude_if=lambda value: value is None
    )


class Generation(InferenceReply, Wording):
    """The best sentence for a dialog act, and the next best."""

    alternatives: list[Wording]
    explanation: Explanation | None = Field(default=None, exclude_if=lambda value: value is None)

    def without_examples(self) -> Self:
        if not self.explanation:
            return self
        return self.model_copy(update={"explanation": self.explanation.model_copy(update={"refused": None})})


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

    def without_examples(self) -> Self:
        if not self.neighbours:
            return self
        neighbours = [one.model_copy(update={"example": None}) for one in self.neighbours]
        return self.model_copy(update={"neighbours": neighbours})


class LabelScore(Reply):
    """A label and its probability."""

    label: str
    score: float


class Entity(Reply):
    """An entity in the request's text, with its place in characters."""

    entity: str
    value: str = Field(description="A synonym's canonical form, or else the text from `start` to `end`")
    start: int
    end: int
    score: float


class Classification(AdaptedReply, LabelScore):
    """The best label for a text, the `top_k` best, and the text's entities."""

    scores: list[LabelScore]
    out_of_scope: bool
    familiarity: float | None = Field(description="Below 0 is out of scope")
    entities: list[Entity] = Field(default=[], description="In the text's order")
    truncated: bool = Field(default=False, description="Whether the label is from the text's two ends alone")


class Span(Reply):
    """A part of the passage, with its place in characters."""

    answer: str
    score: float
    start: int
    end: int


class Source(Reply):
    """The passage or the FAQ entry that an answer is quoted from."""

    id: int
    kind: Annotated[str, known_values(["document", "faq"])]
    title: str | None = Field(description="An FAQ entry's is its question")
    section: str | None
    page: int | None
    url: str | None
    passage: str


class Quotation(Span):
    """An answer, the whole sentence that it stands in, and its source if the request had no passage."""

    sentence: str = ""
    source: Source | None = None


class Answer(AdaptedReply, Quotation):
    """The best answer to a question, and the `top_k` best."""

    answers: list[Quotation] = Field(description="The best spans, even where none is good enough")
    no_answer: bool
    truncated: bool = Field(default=False, description="Whether only a part of the question was read")
    taught_by: int | None = Field(default=None, description="The taught row that decided")
    lapsed: list[int] = Field(default=[], description="Taught rows for this question whose words are gone")
    notes: list[str] = Field(default=[], description="What an operator should know, such as a lapse")
