"""The verifier's errors on people's sentences that it has not seen, as they are and with a spoiled act."""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.running import argument_parser, print_table, read_rows, write_result
from everlearn.core.settings import Limits, Settings
from everlearn.generation.delexicalizer import Delexicalizer, TaskRow
from everlearn.generation.example import GenerationExample
from everlearn.generation.lang import ENGLISH
from everlearn.generation.shapes import Form, Part, Shape
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.entailment import EntailmentModel
from everlearn.generation.verifier.reading import Author
from everlearn.generation.verifier.verifier import Verifier
from everlearn.nn.pretrained import default_backbone

SETS = [
    "sgd/buses",
    "sgd/hotels",
    "sgd/services",
    "sgd/travel",
    "sgd/homes",
    "sgd/restaurants",
    "e2e",
    "viggo",
]
SPOILS = ["dropped", "added", "flipped", "swapped"]
_ROWS, _TESTED = 300, 300


def spoiled(row: Aligned, pool: list[Part], draws: random.Random) -> Iterator[tuple[str, str, Shape]]:
    """Spoils only what the exact rules for quoted values can't catch."""
    shape, template = row.shape, row.template
    unquoted = [part for part in shape if not part.placeholder]
    if unquoted and len(set(shape)) > 1:
        gone = draws.choice(unquoted)
        yield "dropped", template, tuple(part for part in shape if part != gone)
    slots, intents = {part.slot for part in shape}, {part.intent for part in shape}
    if absent := [part for part in pool if part.slot and part.slot not in slots and part.intent in intents]:
        yield "added", template, (*shape, draws.choice(absent))
    if others := [(part, other) for part in unquoted for other in _siblings(part, shape, pool)]:
        old, new = draws.choice(others)
        yield "flipped", template, tuple(new if part == old else part for part in shape)
    once = {part.slot: part.placeholder for part in shape if part.placeholder and shape.count(part) == 1}
    if len(once) > 1:
        one, other = draws.sample(sorted(once.values()), 2)
        yield "swapped", template.replace(one, "\0").replace(other, one).replace("\0", other), shape


def _siblings(part: Part, shape: Shape, pool: list[Part]) -> list[Part]:
    if part.is_flag:
        return [part._replace(form=Form.NO if part.form is Form.YES else Form.YES)]
    values = {other.value for other in pool if other.slot == part.slot} - {other.value for other in shape}
    return [part._replace(value=value) for value in sorted(values - {""})] if part.value else []


def measure(folder: Path, split: str, entailment: EntailmentModel) -> dict[str, list[int]]:
    """Counts the errors and the tries of each kind."""

    def rows(name: str) -> list[TaskRow]:
        found = read_rows(folder / f"{name}.jsonl.gz")
        return [(folder.name, GenerationExample.parse(row, Limits())) for row in found]

    train, test, draws = rows("train")[:_ROWS], rows(split), random.Random(0)
    delexicalizer = Delexicalizer.learned(train)
    stored = [row for row in delexicalizer.rows(train) if not row.fault]
    verifier = Verifier(stored, ENGLISH, entailment)
    pool = sorted({part for row in stored for part in row.shape if not part.placeholder})
    errors: dict[str, list[bool]] = defaultdict(list)
    errors["own rows refused"] = [
        bool(verifier.verify(row.template, row.shape, Author.ROW).reason) for row in stored
    ]
    for row in delexicalizer.rows(draws.sample(test, min(len(test), _TESTED))):
        if row.fault or not all(map(verifier.knows, row.shape)):
            continue
        errors["refused"].append(bool(verifier.verify(row.template, row.shape, Author.MACHINE).reason))
        for kind, template, shape in spoiled(row, pool, draws):
            errors[kind].append(not verifier.verify(template, shape, Author.MACHINE).reason)
    return {kind: [sum(errors[kind]), len(errors[kind])] for kind in ["own rows refused", "refused", *SPOILS]}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--split", choices=["test", "valid"], default="test", help="tune on valid")
    arguments = parser.parse_args()
    entailment = EntailmentModel(
        default_backbone(Settings().verifier_backbone, "verifier", torch.device("cpu"))
    )
    results = {
        name: measure(arguments.data / "generation" / name, arguments.split, entailment) for name in SETS
    }
    kinds = list(results[SETS[0]])
    print_table(
        ["Set", *kinds], [[name, *(f"{a} of {b}" for a, b in one.values())] for name, one in results.items()]
    )
    if arguments.split == "test":
        write_result("verifier", {"sets": results})


if __name__ == "__main__":
    main()
