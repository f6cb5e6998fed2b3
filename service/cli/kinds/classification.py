"""`everlearn classify`, and the headings of its scores."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.display import inert, print_json, print_neighbours
from service.cli.inference import AdaptationMode, CommandSpec, Explain, RequestFile, TopK, ask_each
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, Expecting, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.inference import Classification


def classify(
    text: Annotated[str | None, typer.Argument()] = None,
    file: RequestFile = None,
    encoding: EncodingName = None,
    top_k: TopK = 1,
    expecting: Expecting = None,
    explain: Explain = False,
    adaptation: AdaptationMode = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Label a text, and find its entities."""
    shared: dict[str, Any] = {"top_k": top_k, "explain": explain, "adaptation": adaptation, "model": model}
    shared["expecting"] = expecting.split(",") if expecting else None
    for reply in ask_each(connect(url).classify, "text", text, file, encoding, shared):
        (print_json if as_json else _print)(reply)


def _print(reply: "Classification") -> None:
    warning = "\tout of scope" if reply.out_of_scope else ""
    for scored in reply.scores:
        print(f"{inert(scored.label)}\t{scored.score:.3f}{warning}")
    for one in reply.entities:
        print(f"  {inert(one.entity)}: {inert(one.value)}\t{one.score:.3f}\t{one.start}-{one.end}")
    print_neighbours(reply.neighbours)


_TITLES = {
    "accuracy": "accuracy %",
    "unadapted_accuracy": "unadapted %",
    "entity_f1": "entity F1",
    "entity_precision": "precision %",
    "entity_recall": "recall %",
}
SPEC = CommandSpec(classify, _TITLES)
