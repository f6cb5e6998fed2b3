"""How often the answer is right, and how often it is withheld where the sources have none."""

import random
from argparse import Namespace
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from benchmarks.running import ask, learn_once, read_rows
from everlearn.qa.messages import question_key
from everlearn.qa.metrics import answer_f1
from service.local_server import LocalServer

Rows = list[dict[str, Any]]


def xquad_rows(arguments: Namespace) -> tuple[Rows, Rows]:
    """Gives the documents, and a seeded sample of the questions, each with the paragraph that it is about."""
    folder = arguments.data / "documents" / "xquad"
    documents, questions = read_rows(folder / "documents.jsonl.gz"), read_rows(folder / "test.jsonl.gz")
    paragraphs = {row["title"]: row["document"].split("\n\n") for row in documents}
    places: dict[str, int] = {}
    for row in questions:  # they are in the paragraphs' order, which settles an answer that is in several
        own, at = paragraphs[row["title"]], places.get(row["title"], 0)
        holding = [one for one, text in enumerate(own) if row["answers"][0] in text]
        places[row["title"]] = at = next((one for one in holding if at <= one <= at + 1), holding[0])
        row["context"] = own[at]
    random.Random(0).shuffle(questions)
    return documents, questions[: arguments.questions]


def half_of(documents: Rows, questions: Rows) -> tuple[Rows, Rows]:
    """Gives half of the documents, and the questions on the others."""
    kept = random.Random(0).sample(documents, len(documents) // 2)
    titles = {row["title"] for row in kept}
    return kept, [row for row in questions if row["title"] not in titles]


def scores(replies: Rows, questions: Rows) -> dict[str, float]:
    pairs = list(zip(replies, questions, strict=True))
    best = ((reply["answers"][0]["answer"] if reply["answers"] else "", row) for reply, row in pairs)
    each = [answer_f1(reply["answer"], row["answers"]) for reply, row in pairs]
    return {
        "f1": 100 * fmean(each),
        "best_span_f1": 100 * fmean(answer_f1(answer, row["answers"]) for answer, row in best),
        "no_answer": 100 * fmean(reply["no_answer"] for reply in replies),
        "wrong": 100
        * fmean(not f1 and not reply["no_answer"] for f1, reply in zip(each, replies, strict=True)),
    }


def _asked(server: LocalServer, model: str, questions: Rows, fields: Sequence[str] = ("question",)) -> Rows:
    return ask(
        server, "/answer", [{name: row[name] for name in fields} | {"model": model} for row in questions], 16
    )


def xquad(arguments: Namespace) -> dict[str, Any]:
    documents, questions = xquad_rows(arguments)
    kept, unanswerable = half_of(documents, questions)
    with LocalServer(arguments.work / "documents") as server:
        task = learn_once(server, "xquad", documents)
        server.learn("half", kept, model="half")
        given = scores(_asked(server, "reader", questions, ("question", "context")), questions)
        searched = scores(_asked(server, "reader", questions), questions)
        withheld = [reply["no_answer"] for reply in _asked(server, "half", unanswerable)]
    return {
        "questions": len(questions),
        "passages": task["rows"]["accepted"],
        "passage_given": given,
        "no_passage": searched,
        "f1_ratio": searched["f1"] / given["f1"],
        "half_left_out": {"questions": len(withheld), "no_answer": 100 * fmean(withheld)},
    }


def faq(arguments: Namespace) -> dict[str, Any]:
    folder = arguments.data / "documents" / "covid_faq"
    entries, questions = read_rows(folder / "faq.jsonl.gz"), read_rows(folder / "test.jsonl.gz")
    unrelated = read_rows(arguments.data / "classification" / "clinc150" / "oos_test.jsonl.gz")[:200]
    with LocalServer(arguments.work / "documents") as server:
        server.learn("covid", entries, model="faq")
        replies = _asked(server, "faq", questions)
        refused = _asked(server, "faq", [{"question": row["text"]} for row in unrelated])
    right = [
        question_key(reply["answers"][0]["source"]["title"]) == question_key(row["asks"])
        for reply, row in zip(replies, questions, strict=True)
    ]
    answered = [is_right for is_right, reply in zip(right, replies, strict=True) if not reply["no_answer"]]
    return {
        "questions": len(questions),
        "right_entry_first": 100 * fmean(right),
        "answered_with_it": 100 * sum(answered) / len(questions),
        "answered_with_another": 100 * (len(answered) - sum(answered)) / len(questions),
        "no_answer_on_unrelated": 100 * fmean(reply["no_answer"] for reply in refused),
    }
