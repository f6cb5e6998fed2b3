"""`everlearn generate`, `sources` and `wordings`, and the headings of a generator's scores."""

from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.display import print_json, print_table
from service.cli.inference import CommandSpec, RequestFile, ask_each
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.inference import Explanation


def generate(
    act: Annotated[str | None, typer.Argument(help="Such as 'inform(name=Alder Inn; area=north)'.")] = None,
    file: RequestFile = None,
    encoding: EncodingName = None,
    domain: Annotated[str | None, typer.Option(help="The domain of items that name none.")] = None,
    n: Annotated[int | None, typer.Option("-n", "--n", help="How many wordings.")] = None,
    seed: Annotated[int | None, typer.Option(help="Varies the wording.")] = None,
    sources: Annotated[str | None, typer.Option(help="Those allowed, such as memory,plain.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what the verifier found.")] = False,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Turn a dialog act into a sentence."""
    shared = {
        "domain": domain,
        "n": n,
        "seed": seed,
        "sources": _listed(sources),
        "explain": explain,
        "model": model,
    }
    for reply in ask_each(connect(url).generate, "act", act, file, encoding, shared):
        if as_json:
            print_json(reply)
        else:
            print(reply.text, *(wording.text for wording in reply.alternatives), sep="\n")
            if reply.explanation:
                _print_explanation(reply.explanation)


def sources(
    model: str,
    allowed: Annotated[str | None, typer.Argument(help="Such as memory,plain. Or all.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Show or set the sources that a generation model uses where a request names none."""
    if allowed is None:
        found = connect(url).model(model)
    else:
        found = connect(url).set_sources(model, None if allowed == "all" else _listed(allowed))
    if as_json:
        print_json(found)
    else:
        print(f"Sources of {found.name}: {', '.join(found.sources or ['all'])}.")


def wordings(
    model: str,
    source: Annotated[str | None, typer.Option(help="Only those of this source.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of the commonest to list.")] = 50,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the wordings that a generation model has served, commonest first."""
    found = connect(url).wordings(model, source=source, limit=limit)
    if as_json:
        print_json(found)
    elif not found:
        print("No served wording matches.")
    else:
        rows = ([one.count, one.source, "yes" if one.pinned else "", one.act, one.template] for one in found)
        print_table(["count", "source", "pinned", "act", "template"], rows)


def _listed(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",")]


def _print_explanation(explanation: "Explanation") -> None:
    rows = []
    for item in explanation.items:
        confidence = "plain wording" if item.confidence is None else f"{item.confidence:.2f}"
        rows.append([item.intent, item.slot, item.treatment, confidence])
    print_table(["intent", "slot", "value", "confidence"], rows)
    if explanation.refused:
        refused = ([one.template, one.source, one.reason] for one in explanation.refused)
        print_table(["refused", "source", "reason"], refused)


SPEC = CommandSpec(
    generate,
    score_titles={"ser": "SER %", "bleu": "BLEU", "served_bleu": "served BLEU", "plain": "plain %"},
    fractions=("bleu", "served_bleu"),
    other_commands=(sources, wordings),
)
