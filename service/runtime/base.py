"""The contract between the dispatcher and a kind of model: a request, and a runtime that answers it."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol

from pydantic import Field

from everlearn.core.examples import Kind
from everlearn.core.settings import Limits
from everlearn.core.validation import Name, Strict
from everlearn.core.wire.inference import InferenceReply


class InferenceRequest(Strict):
    """The fields that a request to any kind of model may have."""

    kind: ClassVar[Kind]

    model: Name | None = Field(None, description="By default `generator`, `classifier` or `reader`")
    version: int | None = Field(None, ge=0, description="By default the live one")
    timeout_ms: float | None = Field(None, gt=0, description="A 504 past it")

    @property
    def is_slow(self) -> bool:
        """Whether it needs so much memory that a server works on one such request at a time."""
        return False

    @property
    def chars_to_read(self) -> int:
        """The length of the text whose cost has no bound but its length. An array's sum is limited."""
        return 0

    def query(self, limits: Limits) -> Any:
        """Checks the request against the limits, and gives it in the hashable form that a runtime takes."""
        raise NotImplementedError


class Runtime(Protocol):
    """One loaded version of a model."""

    caches_replies: ClassVar[bool]  # whether `cached_reply` ever gives one

    @property
    def memory_revision(self) -> int:
        """The revision of the memory that its replies show."""

    def catch_up(self, memory_revision: int) -> None:
        """Applies the memory's changes, at least up to that revision."""

    def warm_up(self, old: "Runtime") -> None:
        """Prepares for the requests that the version before it has had."""

    def cached_reply(self, query: Any) -> InferenceReply | None:
        """Gives the reply if that needs no network. Runs on the event loop, so it must be quick."""

    def batch_share(self, query: Any) -> float:
        """Says what fraction of a batch the query fills. Above 1, it is long work, and is done in turns."""

    def predict(self, queries: Sequence[Any], check: Callable[[], None]) -> Sequence[InferenceReply]:
        """Answers a batch, in a worker thread. Call `check` between small pieces, with no lock held.

        It raises once every caller has left, and in long work it blocks while others have their turn.
        """
