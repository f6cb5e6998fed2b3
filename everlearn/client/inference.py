"""Operations that ask a model. They change nothing, so any of them may be repeated."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from pydantic import RootModel

from everlearn.client.steps import Caller, ReplyT, Steps, post
from everlearn.core.errors import InvalidInput
from everlearn.core.wire.inference import Answer, Classification, Generation

Act = str | Sequence[Any] | Mapping[str, Any]

_BATCH_SIZE = 64


class _Options(TypedDict, total=False):
    model: str | None
    version: int | None
    timeout_ms: float | None


class GenerateOptions(_Options, total=False):
    domain: str | None
    n: int
    seed: int | None
    sources: Sequence[str] | None
    explain: bool


class AdaptedOptions(_Options, total=False):
    top_k: int
    explain: bool
    adaptation: Literal["none", "head", "full"]


class ClassifyOptions(AdaptedOptions, total=False):
    expecting: Sequence[str] | None


class AnswerOptions(AdaptedOptions, total=False):
    tasks: Sequence[str] | None


class Inference(Caller):
    def generate(self, act: Act, **options: Unpack[GenerateOptions]) -> Steps[Generation]:
        """Turns a dialog act, in any notation, into a sentence."""
        return self.ask(post("/generate", {**options, "act": act}), Generation)

    def classify(self, text: str, **options: Unpack[ClassifyOptions]) -> Steps[Classification]:
        """Labels a text, and finds its entities."""
        return self.ask(post("/classify", {**options, "text": text}), Classification)

    def answer(
        self, question: str, context: str | None = None, **options: Unpack[AnswerOptions]
    ) -> Steps[Answer]:
        """Finds the answer to a question in a passage, or with none in the model's documents and FAQs."""
        return self.ask(post("/answer", {**options, "question": question, "context": context}), Answer)

    def generate_many(
        self, acts: Iterable[Act], *, batch_size: int = _BATCH_SIZE, **options: Unpack[GenerateOptions]
    ) -> Steps[list[Generation]]:
        """A reply for each act, in order."""
        bodies = [{**options, "act": act} for act in as_list(acts, "acts")]
        return self._ask_many("/generate", bodies, batch_size, Generation)

    def classify_many(
        self,
        texts: Iterable[str | Mapping[str, Any]],
        *,
        batch_size: int = _BATCH_SIZE,
        **options: Unpack[ClassifyOptions],
    ) -> Steps[list[Classification]]:
        """A reply for each text, in order. One with its own `expecting` is a dict of that and `text`."""
        requests = (one if isinstance(one, Mapping) else {"text": one} for one in as_list(texts, "texts"))
        bodies = [{**options, **request} for request in requests]
        return self._ask_many("/classify", bodies, batch_size, Classification)

    def answer_many(
        self,
        pairs: Iterable[str | tuple[str, str | None]],
        *,
        batch_size: int = _BATCH_SIZE,
        **options: Unpack[AnswerOptions],
    ) -> Steps[list[Answer]]:
        """A reply for each question or (question, context), in order."""
        bodies = []
        for index, pair in enumerate(as_list(pairs, "pairs")):
            pair = (pair, None) if isinstance(pair, str) else pair
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InvalidInput(f"request at index {index}: expected (question, context)", index=index)
            bodies.append({**options, "question": pair[0], "context": pair[1]})
        return self._ask_many("/answer", bodies, batch_size, Answer)

    def _ask_many(
        self, path: str, bodies: Sequence[Any], batch_size: int, form: type[ReplyT]
    ) -> Steps[list[ReplyT]]:
        if batch_size < 1:
            raise InvalidInput("batch_size must be at least 1")
        listed, replies = RootModel[list[form]], []  # type: ignore[valid-type]
        for start in range(0, len(bodies), batch_size):
            try:
                replies += (yield from self.ask(post(path, bodies[start : start + batch_size]), listed)).root
            except InvalidInput as error:
                if (index := error.members.get("index")) is None:
                    raise
                # The server counted from the start of the batch.
                detail = str(error).replace(f"index {index}", f"index {start + index}", 1)
                raise InvalidInput(detail, index=start + index) from None
        return replies


def as_list(given: Iterable[Any], what: str) -> list[Any]:
    """Lists the items, and refuses a lone text or dict, which would be split by letter or by key."""
    if isinstance(given, str | bytes | Mapping):
        raise InvalidInput(f"expected a list of {what}, not a single {type(given).__name__}")
    return list(given)
