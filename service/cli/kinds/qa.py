"""`everlearn answer`, and the headings of its scores."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.display import describe_source, inert, print_json, print_neighbours
from service.cli.inference import (
    AdaptationMode,
    CommandSpec,
    Explain,
    RequestFile,
    TopK,
    ask_each,
    read_lines,
)
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.inference import Answer


def answer(
    question: Annotated[str | None, typer.Argument()] = None,
    context: Annotated[
        str | None, typer.Option(help="The passage. With none, the documents are searched.")
    ] = None,
    context_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The passage's file.")
    ] = None,
    task: Annotated[list[str] | None, typer.Option(help="Search only what this task brought.")] = None,
    file: RequestFile = None,
    encoding: EncodingName = None,
    top_k: TopK = 1,
    explain: Explain = False,
    adaptation: AdaptationMode = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Find the answer to a question in a passage, or in the model's documents and FAQs."""
    if context_file:
        context = "".join(read_lines(context_file, encoding))
    shared: dict[str, Any] = {"top_k": top_k, "explain": explain, "adaptation": adaptation, "model": model}
    shared |= {"context": context, "tasks": task or None}
    for reply in ask_each(connect(url).answer, "question", question, file, encoding, shared):
        (print_json if as_json else _print)(reply)


def _print(reply: "Answer") -> None:
    if reply.no_answer:
        print(f"(no answer)\t{reply.score:.3f}")
    else:
        for span in reply.answers:
            print(f"{inert(span.answer)}\t{span.score:.3f}")
            if span.source:
                quoted = f"{inert(span.sentence)} " if span.sentence != span.answer else ""
                print(f"  {quoted}[{describe_source(span.source)}]")
    for note in reply.notes:
        print(f"note: {inert(note)}")
    print_neighbours(reply.neighbours)


_TITLES = {"f1": "F1", "unadapted_f1": "unadapted F1", "no_answer": "no answer %"}
SPEC = CommandSpec(answer, _TITLES)
