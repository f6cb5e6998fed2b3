"""Words what was found as the replies of `/answer`."""

from collections.abc import Sequence
from typing import Any

from everlearn.core.wire.inference import Answer, Quotation, Source
from everlearn.qa.library import text_of
from everlearn.qa.passage_search import Found
from everlearn.qa.rows import Passage
from everlearn.qa.sentences import sentence_around


def quotation(text: str, score: float, start: int, end: int) -> Quotation:
    sentence = text[slice(*sentence_around(text, start, end))]
    return Quotation(answer=text[start:end], score=score, start=start, end=end, sentence=sentence)


def quotation_of(found: Found) -> Quotation:
    row, text = found.source.example, text_of(found.source)
    fields: dict[str, Any] = {"kind": "faq", "section": row.title or None, "page": None}
    if isinstance(row, Passage):
        fields = {"kind": "document", "section": row.section or None, "page": row.page or None}
    title = row.title if isinstance(row, Passage) else row.question
    source = Source(id=found.source.id, title=title or None, url=row.url or None, passage=text, **fields)
    score, _, start, end = found
    return Quotation(
        answer=text[start:end], score=score, start=start, end=end, sentence=found.sentence, source=source
    )


def answer_of(answers: Sequence[Quotation], no_answer_score: float | None, **fields: Any) -> Answer:
    """Gives the first of `answers`, or no answer if there is a score for that."""
    best = (
        answers[0] if no_answer_score is None else Quotation(answer="", score=no_answer_score, start=0, end=0)
    )
    return Answer(**dict(best), answers=list(answers), no_answer=no_answer_score is not None, **fields)
