"""`everlearn classify`, and the scores of a classification model."""

from operator import attrgetter, itemgetter
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.display import inert, print_json, print_neighbours
from service.cli.inference import AdaptationMode, CommandSpec, Explain, RequestFile, Rows, TopK, ask_each
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.inference import Classification


def classify(
    text: Annotated[str | None, typer.Argument()] = None,
    file: RequestFile = None,
    encoding: EncodingName = None,
    top_k: TopK = 1,
    explain: Explain = False,
    adaptation: AdaptationMode = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Label a text."""
    shared = {"top_k": top_k, "explain": explain, "adaptation": adaptation, "model": model}
    for reply in ask_each(connect(url).classify, "text", text, file, encoding, shared):
        (print_json if as_json else _print)(reply)


def _print(reply: "Classification") -> None:
    warning = "\tout of scope" if reply.out_of_scope else ""
    for scored in reply.scores:
        print(f"{inert(scored.label)}\t{scored.score:.3f}{warning}")
    print_neighbours(reply.neighbours)


def _score(rows: Rows, replies: list["Classification"]) -> dict[str, float | None]:
    accuracy = fmean(row["label"] == reply.label for row, reply in zip(rows, replies, strict=True))
    return {"accuracy": 100 * accuracy, "out_of_scope": 100 * fmean(reply.out_of_scope for reply in replies)}


_TITLES = {"accuracy": "accuracy %", "unadapted_accuracy": "unadapted %"}
SPEC = CommandSpec(classify, itemgetter("text"), attrgetter("classify_many"), _score, _TITLES)
