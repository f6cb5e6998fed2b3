"""Reproduces both papers with the learner's own code. Start it once for each core."""

from functools import partial

import torch

from benchmarks.papers.arper import running as arper_running
from benchmarks.papers.arper import studies as arper_studies
from benchmarks.papers.ledger import Ledger
from benchmarks.running import argument_parser
from everlearn.models.device import choose_device


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("studies", nargs="+", choices=[*arper_studies.STUDIES])
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    work = arguments.work / "papers"
    setting = {"data": arguments.data, "work": work, "device": choose_device(arguments.device)}
    for name in arguments.studies:
        arper_studies.STUDIES[name](Ledger("arper", work, partial(arper_running.run, **setting)))


if __name__ == "__main__":
    main()
