"""`everlearn generate`, and the scores of a generation model."""

from operator import attrgetter, itemgetter
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.display import print_json
from service.cli.inference import CommandSpec, RequestFile, Rows, ask_each
from service.cli.options import DEFAULT_URL, AsJson, EncodingName, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.inference import Generation


def generate(
    act: Annotated[str | None, typer.Argument(help="Such as 'inform(name=Alder Inn; area=north)'.")] = None,
    file: RequestFile = None,
    encoding: EncodingName = None,
    domain: Annotated[str | None, typer.Option(help="The domain of items that name none.")] = None,
    n: Annotated[int | None, typer.Option("-n", "--n", help="How many wordings.")] = None,
    seed: Annotated[int | None, typer.Option(help="Varies the wording.")] = None,
    model: ModelName = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Turn a dialog act into a sentence."""
    shared = {"domain": domain, "n": n, "seed": seed, "model": model}
    for reply in ask_each(connect(url).generate, "act", act, file, encoding, shared):
        if as_json:
            print_json(reply)
        else:
            print(reply.text, *(wording.text for wording in reply.alternatives), sep="\n")


def _score(rows: Rows, replies: list["Generation"]) -> dict[str, float | None]:
    from everlearn.generation.delexicalizer import Delexicalizer
    from everlearn.generation.example import GenerationExample
    from everlearn.generation.metrics import bleu, slot_error_rate

    examples = [GenerationExample.from_json(row) for row in rows]
    # Values that the file's own rows reword are not counted as missing.
    delexicalizer = Delexicalizer.learned([("", example) for example in examples])
    wanted = [delexicalizer.row(example.act, example.text, "") for example in examples]
    pairs = zip(examples, replies, strict=True)
    served = [delexicalizer.row(example.act, reply.text, "").template for example, reply in pairs]
    shapes = [row.shape for row in wanted]
    return {
        "ser": slot_error_rate(served, shapes),
        "bleu": bleu(served, shapes, [row.template for row in wanted]),
        "plain": 100 * fmean(reply.source == "plain" for reply in replies),
    }


SPEC = CommandSpec(
    generate,
    itemgetter("act"),
    attrgetter("generate_many"),
    _score,
    score_titles={"ser": "SER %", "bleu": "BLEU", "served_bleu": "served BLEU", "plain": "plain %"},
    fractions=("bleu", "served_bleu"),
)
