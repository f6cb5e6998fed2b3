"""What the service needs to know of a kind of model."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from everlearn.core.settings import Limits, Settings
from everlearn.core.validation import Strict
from everlearn.core.wire.inference import InferenceReply
from everlearn.nn.adaptation import Mode
from everlearn.nn.pretrained import Role
from service.runtime.base import InferenceRequest, Runtime
from service.runtime.context import RuntimeContext

Datatype = Literal["BYTES", "FP32", "INT64", "BOOL"]


@dataclass(frozen=True)
class Column:
    """An output tensor: one field of each reply or, with `ranked_in`, of each entry in that list of it."""

    datatype: Datatype
    field: str
    ranked_in: str | None = None


@dataclass(frozen=True)
class Signature:
    """The tensors that a kind takes and gives in the Open Inference Protocol."""

    inputs: tuple[str, ...]  # each is text
    parameters: tuple[str, ...]
    outputs: dict[str, Column]
    optional_inputs: tuple[str, ...] = ()  # those of `inputs` that may be left out
    lists: tuple[str, ...] = ()  # parameters that come as text with commas, since the protocol has no lists


class Counted(NamedTuple):
    """What is counted of a live reply. One that gives no answer has no label and no score."""

    outcome: str = "answered"
    label: str | None = None
    score: float | None = None


class HuggingFaceTask(Strict):
    """The `parameters` of a Hugging Face task. A kind's subclass also translates its inputs and outputs."""

    input_type: ClassVar[type]
    input_schema: ClassVar[dict[str, Any]]
    input_hint: ClassVar[str]  # ends the sentence "so 'inputs' ..."
    output_type: ClassVar[Any]

    top_k: int | None = Field(None, ge=1)
    adaptation: Mode | None = None
    version: int | None = Field(None, ge=0)
    timeout_ms: float | None = Field(None, gt=0)

    def request_fields(self, given: Any, limits: Limits) -> dict[str, Any]:
        """Turns one input into the fields of the kind's request."""
        raise NotImplementedError

    def output(self, replies: Sequence[Any], in_array: bool) -> Any:
        """Turns the replies into what Hugging Face's client expects."""
        raise NotImplementedError


@dataclass(frozen=True)
class AgentText:
    """What a language model is told of a kind, in the Model Context Protocol."""

    tool: str  # when to call it, and how to read its reply
    example: str  # the form of a row to teach


@dataclass(frozen=True)
class ServingSpec:
    """A kind's route, runtime and adapters. Each kind's `spec.py` makes one."""

    route: str
    description: str
    request: type[InferenceRequest]
    reply: type[InferenceReply]
    load: Callable[[RuntimeContext], Runtime]
    default_backbones: Callable[[Settings], dict[str, Role]]  # those that must be downloaded
    open_inference: Signature
    agent_text: AgentText
    traffic_of: Callable[[Any], Counted]  # given a reply
    hugging_face: type[HuggingFaceTask] | None = None
    can_answer: Callable[[Runtime], bool] = lambda runtime: True  # False if it must learn something first
    # Given an example to teach, the live runtime if any, and `force`. Raises `InvalidInput` to refuse it.
    check_taught: Callable[[Any, Runtime | None, bool], None] = lambda example, runtime, is_forced: None
    # Given a row to teach and a way to the live runtime, gives it with what it names by id written out.
    resolve_taught: Callable[[dict[str, Any], Callable[[], Any]], dict[str, Any]] = lambda row, runtime: row
    # Given the live runtime, lists the taught rows whose source has lost their words.
    lapsed: Callable[[Any], Collection[int]] = lambda runtime: ()
    # Given the live runtime and a stored row, tells whether it may be quoted. None if it is no such row.
    is_quoted: Callable[[Any, int, dict[str, Any]], bool | None] = lambda runtime, row_id, stored: None
    labels_of: Callable[[Runtime], Collection[str]] = lambda runtime: ()  # those that it can give
    # Given the labels that are about to be taught and the live runtime if any, says what may be a mistake.
    notes_on_labels: Callable[[Collection[str], Runtime | None], list[str]] = lambda labels, runtime: []
