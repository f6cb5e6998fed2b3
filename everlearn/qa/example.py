"""A question, a passage, and where in it the answer is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from everlearn.core.errors import InvalidInput, excerpt
from everlearn.core.fields import WHOLE_OFFSET, checked_text, optional_name, required, text_field
from everlearn.core.json_text import parse_json, scalar_text
from everlearn.core.settings import Limits
from everlearn.core.text import is_edge
from everlearn.qa.messages import question_key

_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,:]?\d|(?<=\d[.,:])\d")
_ANSWERS_FORM = (
    '\'answers\' must look like {"text": ["Ada"], "answer_start": [0]}, with empty lists for no answer'
)


class Answer(NamedTuple):
    """A span of a passage."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True, slots=True)
class QaExample:
    """A question about a passage, and the spans of the passage that answer it."""

    question: str
    context: str
    answers: tuple[Answer, ...]  # none if the passage does not answer the question
    source_heading: str = ""  # if the passage was one of the model's own when this was taught
    label = None

    @property
    def text(self) -> str:
        return self.question

    @property
    def query(self) -> tuple[str, str]:
        return question_key(self.question), self.context

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        question = text_field(row, "question", limits).strip()
        context = text_field(row, "context", limits)
        answers, faults = [], []
        for text, start in _texts_and_starts(_answers_field(row, context, limits)):
            try:
                answers.append(_located(scalar_text(text, "an answer"), start, context))
            except InvalidInput as fault:
                faults.append(fault)
        if faults and not answers:
            raise faults[0]
        return cls(
            question, context, tuple(dict.fromkeys(answers)), optional_name(row, "source_heading", limits)
        )

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        answers = tuple(map(Answer, stored["answers"]["text"], stored["answers"]["answer_start"]))
        return cls(stored["question"], stored["context"], answers, stored.get("source_heading", ""))

    def to_json(self) -> dict[str, Any]:
        answers = {
            "text": [answer.text for answer in self.answers],
            "answer_start": [answer.start for answer in self.answers],
        }
        marks = {"source_heading": self.source_heading} if self.source_heading else {}
        return {"question": self.question, "context": self.context, "answers": answers, **marks}


def answer_texts(row: Mapping[str, Any], limits: Limits) -> tuple[str, ...]:
    """Reads the answers of a row that has no passage to find them in."""
    given = _texts_and_starts(_answers_field(row, "", limits))
    texts = (scalar_text(text, "an answer").strip() for text, _ in given)
    return tuple(checked_text(text, "answers", limits) for text in dict.fromkeys(texts) if text)


def _answers_field(row: Mapping[str, Any], context: str, limits: Limits) -> Any:
    """Joins `answers` with `answer_start`, which a table has in a column of its own."""
    given = required(row, "answers")
    starts = row.get("answer_start")
    if isinstance(given, str) and given.startswith(('{"', '["', "[{", "[]")) and given not in context:
        given = parse_json(given, limits)  # in a table's cell
    if isinstance(starts, str) and starts.startswith("["):
        starts = parse_json(starts, limits)
    if not isinstance(given, list | dict):
        return {"text": given if str(given).strip() else [], "answer_start": starts}
    if isinstance(given, list) and isinstance(starts, list):
        return {"text": given, "answer_start": starts}
    return given


def _texts_and_starts(given: Any) -> list[tuple[Any, Any]]:
    if isinstance(given, list):
        return [pair for answer in given for pair in _texts_and_starts(answer)]
    if isinstance(given, str):
        return [(given, None)]
    if not isinstance(given, dict) or "text" not in given:
        raise InvalidInput(_ANSWERS_FORM)
    texts = _as_list(given["text"])
    if not texts:
        return []
    starts = _as_list(given.get("answer_start")) or [None] * len(texts)
    if len(starts) != len(texts):
        raise InvalidInput(f"'answers' has {len(texts)} texts but {len(starts)} starts")
    return list(zip(texts, starts, strict=True))


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _located(text: str, start: Any, context: str) -> Answer:
    """Finds an answer in its passage. A wrong offset is mended if the text can only be in one place."""
    answer = text.strip()
    if not answer:
        raise InvalidInput(f"an answer is empty; {_ANSWERS_FORM}")
    if isinstance(start, str | float) and (digits := WHOLE_OFFSET.fullmatch(str(start))):
        start = int(digits[1])
    if isinstance(start, int) and start >= 0 and context.startswith(text, start):
        return Answer(answer, start + text.index(answer))
    if isinstance(start, int) and (found := _with_short_line_ends(answer, start, context)) is not None:
        return Answer(answer, found)
    if (found := context.find(answer)) == -1:
        raise InvalidInput(f"the answer {excerpt(answer)} is not in the context")
    if start in (None, "") or start != start:  # NaN is how a data frame leaves it out
        whole = (
            match.start()
            for match in re.finditer(re.escape(answer), context)
            if all(is_edge(context, at) for at in match.span())
        )
        return _whole_number(Answer(answer, next(whole, found)), context)
    if context.find(answer, found + 1) != -1:
        raise InvalidInput(
            f"the answer {excerpt(answer)} occurs more than once, and 'answer_start' points at none"
        )
    return _whole_number(Answer(answer, found), context)


def _with_short_line_ends(answer: str, start: int, context: str) -> int | None:
    """Mends an offset that counts each CRLF as one character, as a browser's does."""
    for line_end in re.finditer("\r\n", context):
        if line_end.start() >= start:
            break
        start += 1
    return start if start >= 0 and context.startswith(answer, start) else None


def _whole_number(answer: Answer, context: str) -> Answer:
    """Refuses a part of a number. A spreadsheet turns 12.50 into 12.5, which would teach a wrong answer."""
    if any(_INSIDE_NUMBER.match(context, at) for at in (answer.start, answer.end)):
        raise InvalidInput(f"the answer {excerpt(answer.text)} is only part of a number in the context")
    return answer
