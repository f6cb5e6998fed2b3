"""Finds the questions in the articles and paragraphs of SQuAD and MRQA."""

from collections.abc import Iterator
from typing import Any

from everlearn.core.text import is_edge
from everlearn.qa.metrics import answer_f1


def _article_questions(article: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for paragraph in article["paragraphs"]:
        yield from _paragraph_questions(paragraph)


def _paragraph_questions(paragraph: dict[str, Any]) -> Iterator[dict[str, Any]]:
    context = paragraph["context"]
    for entry in paragraph["qas"]:
        if "detected_answers" in entry:
            answers = [_detected(answer, context) for answer in entry["detected_answers"]]
        else:
            answers = [] if entry.get("is_impossible") else entry["answers"]
        yield {"question": entry["question"], "context": context, "answers": answers}


def _detected(answer: dict[str, Any], context: str) -> dict[str, Any]:
    """Reads an MRQA span, which includes its end, and may differ from the text in case or in an article."""
    start, end = (int(float(at)) for at in answer["char_spans"][0])
    span = context[start : end + 1]
    text = str(answer.get("text", span))
    is_sound = span == text or (answer_f1(span, [text]) == 1 and is_edge(context, start))
    return {"text": span if is_sound else text, "answer_start": start}


PASSAGES = {
    "paragraphs": ("SQuAD article", _article_questions),
    "qas": ("SQuAD or MRQA paragraph", _paragraph_questions),
}
