"""`everlearn answer`, and the scores of a question-answering model."""

from operator import attrgetter, itemgetter
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.display import inert, print_json, print_neighbours
from service.cli.inference import (
    AdaptationMode,
    CommandSpec,
    Explain,
    RequestFile,
    Rows,
    TopK,
    ask_each,
    read_lines,
)
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.inference import Answer


def answer(
    question: Annotated[str | None, typer.Argument()] = None,
    context: Annotated[str | None, typer.Option(help="The passage.")] = None,
    context_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The passage's file.")
    ] = None,
    file: RequestFile = None,
    encoding: EncodingName = None,
    top_k: TopK = 1,
    explain: Explain = False,
    adaptation: AdaptationMode = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Find the answer to a question in a passage."""
    if context_file:
        context = "".join(read_lines(context_file, encoding))
    shared = {"top_k": top_k, "explain": explain, "adaptation": adaptation, "model": model}
    shared["context"] = context
    for reply in ask_each(connect(url).answer, "question", question, file, encoding, shared):
        (print_json if as_json else _print)(reply)


def _print(reply: "Answer") -> None:
    if reply.no_answer:
        print(f"(no answer)\t{reply.score:.3f}")
    else:
        for span in reply.answers:
            print(f"{inert(span.answer)}\t{span.score:.3f}")
    print_neighbours(reply.neighbours)


def _score(rows: Rows, replies: list["Answer"]) -> dict[str, float | None]:
    from everlearn.qa.metrics import answer_f1

    pairs = zip(rows, replies, strict=True)
    f1 = fmean(answer_f1(reply.answer, row["answers"]["text"]) for row, reply in pairs)
    return {"f1": 100 * f1, "no_answer": 100 * fmean(reply.no_answer for reply in replies)}


_TITLES = {"f1": "F1", "unadapted_f1": "unadapted F1", "no_answer": "no answer %"}
SPEC = CommandSpec(answer, itemgetter("question", "context"), attrgetter("answer_many"), _score, _TITLES)
