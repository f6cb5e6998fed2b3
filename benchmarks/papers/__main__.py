"""Reproduces both papers with the learner's own code. Start it once for each core."""

from functools import partial

import torch

from benchmarks.papers.arper import running
from benchmarks.papers.arper import studies as arper
from benchmarks.papers.course import VectorsInRam
from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.mbpa import classification, qa
from benchmarks.papers.mbpa import studies as mbpa
from benchmarks.papers.mbpa.trial import Trial
from benchmarks.running import argument_parser
from everlearn.models.device import choose_device


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("studies", nargs="+", choices=[*arper.STUDIES, *mbpa.STUDIES])
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    data, work, device = arguments.data, arguments.work / "papers", choose_device(arguments.device)
    vectors = {"classification": VectorsInRam(), "qa": VectorsInRam()}

    def run_mbpa(trial: Trial) -> Result:
        return (qa.run if trial.kind == "qa" else classification.run)(
            trial, data, vectors[trial.kind], device
        )

    for name in arguments.studies:
        if name in arper.STUDIES:
            arper.STUDIES[name](
                Ledger("arper", work, partial(running.run, data=data, work=work, device=device))
            )
        else:
            mbpa.STUDIES[name](Ledger("mbpa", work, run_mbpa))


if __name__ == "__main__":
    main()
