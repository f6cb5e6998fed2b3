"""What one loaded version of any kind of model offers, and what all requests and replies share."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, Field

from everlearn.core.examples import Kind
from everlearn.core.settings import Limits
from everlearn.core.validation import Name, Strict


class InferenceRequest(Strict):
    kind: ClassVar[Kind]

    model: Name | None = Field(None, description="By default `generator`, `classifier` or `reader`")
    version: int | None = Field(None, ge=0, description="By default the live one")
    timeout_ms: float | None = Field(None, gt=0, description="A 504 past it")

    @property
    def is_slow(self) -> bool:
        """Slow requests wait in a line of their own, so that they hold up no others."""
        return False

    def query(self, limits: Limits) -> Any:
        """The request as a runtime takes it, checked against the limits."""
        raise NotImplementedError


class InferenceReply(BaseModel):
    model: str
    version: int
    memory_revision: int


class Runtime(Protocol):
    @property
    def memory_revision(self) -> int: ...

    def catch_up(self, memory_revision: int) -> None:
        """Takes in the memory's changes, at least up to that revision."""

    def take_over(self, old: "Runtime") -> None:
        """Gets ready for the traffic that the version before it has had."""

    def known_reply(self, query: Any) -> InferenceReply | None:
        """The reply, if it takes no work by a network. Runs on the event loop."""

    def share_of_a_batch(self, query: Any) -> float:
        """Once a batch has tokens enough to fill the cores, more would only keep its first query waiting."""

    def replies(self, queries: Sequence[Any], check: Callable[[], None]) -> Sequence[InferenceReply]:
        """Runs in a worker thread. `check` raises once nobody waits for any of them."""
