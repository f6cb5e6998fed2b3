"""Reproduces both papers with the learner's own code. Start it once for each core."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from benchmarks.papers.arper import running as arper
from benchmarks.papers.course import VectorsInRam
from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.mbpa import classification, qa
from benchmarks.papers.mbpa.trial import Trial
from benchmarks.papers.rivals import running as rivals
from benchmarks.papers.studies import STUDIES
from benchmarks.running import argument_parser
from everlearn.nn.device import choose_device


def _assignment(text: str) -> tuple[str, Any]:
    field, _, value = text.partition("=")
    with suppress(ValueError):
        return field, json.loads(value)
    return field, value


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("studies", nargs="+", choices=STUDIES)
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--set",
        nargs="+",
        default=[],
        type=_assignment,
        metavar="FIELD=VALUE",
        help="fields of the trial that a study starts from, such as its backbone and size",
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    data, work, device = arguments.data, arguments.work / "papers", choose_device(arguments.device)
    vectors = {"classification": VectorsInRam(), "qa": VectorsInRam()}

    def run_mbpa(trial: Trial) -> Result:
        return (qa.run if trial.kind == "qa" else classification.run)(
            trial, data, vectors[trial.kind], device
        )

    runners: dict[str, Callable[[Any], Result]] = {
        "arper": partial(arper.run, data=data, work=work, device=device),
        "mbpa": run_mbpa,
        "rivals": partial(rivals.run, data=data, work=work),
    }
    for name in arguments.studies:
        study, ledger = STUDIES[name]
        study = replace(study, start=replace(study.start, **dict(arguments.set)))
        print(f"{name}\n\n{study.table(Ledger(ledger, work, runners[ledger]))}\n")


if __name__ == "__main__":
    main()
