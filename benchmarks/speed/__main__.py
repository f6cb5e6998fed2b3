"""Everlearn beside LitServe, CTranslate2 and ONNX Runtime, and under stress. It needs a quiet machine."""

import os
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.running import Steps, argument_parser, write_result
from benchmarks.speed import alone, learning, precision, under_stress
from benchmarks.speed.exports import export
from benchmarks.speed.side_by_side import WORKS, Figures, compared
from benchmarks.speed.workloads import Workloads

PARTS = ["peers", "known", "modes", "disturbed", "overload", "learning", "precision"]
CONNECTIONS = (1, 32)


def parts(
    folder: Path, loads: Workloads, arguments: Namespace, steps: Steps
) -> dict[str, Callable[[], Figures]]:
    installation, exports = folder / "installation", folder / "exports"

    def beside_peers(name: str, connections: int) -> Figures:
        steps.once("export", export, installation, exports)
        given = installation, exports, name, loads.requests(name), connections, arguments.device
        figures: Figures = steps.once(f"{name} {connections}", compared, *given)
        return figures

    def overload(name: str) -> Figures:
        return under_stress.overloaded(installation, f"/{name}", loads.endless(name))

    def learned() -> Figures:
        checkouts = {"this": None} | ({"baseline": arguments.baseline} if arguments.baseline else {})
        return {
            name: steps.once(f"learning {name}", learning.measure, loads, checkout)
            for name, checkout in checkouts.items()
        }

    def precisions() -> Figures:
        scores = (
            steps.once(f"precision {name}", precision.scored, installation, loads, name)
            for name in ("float32", "auto")
        )
        return precision.compared(*scores)

    return {
        "peers": lambda: {
            name: {str(count): beside_peers(name, count) for count in CONNECTIONS} for name in WORKS
        },
        "known": partial(alone.known_shapes, installation, loads),
        "modes": partial(alone.adaptation_modes, installation, loads),
        "disturbed": partial(under_stress.disturbed, installation, loads),
        "overload": lambda: {
            name: steps.once(f"overload {name}", overload, name) for name in ("classify", "answer")
        },
        "learning": learned,
        "precision": precisions,
    }


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--domains", type=int, default=4, choices=[4, 8, 16], help="of Schema-Guided")
    parser.add_argument(
        "--baseline", type=Path, help="a checkout of another release, whose learning is timed too"
    )
    parser.add_argument("--only", choices=PARTS, nargs="*", help="prints these, and writes no result")
    arguments = parser.parse_args()
    if not (classifier := arguments.work / "clinc150").is_dir():
        parser.error("run `python -m benchmarks.classification --only clinc150` first")
    os.environ["EVERLEARN_DEVICE"] = arguments.device
    folder = arguments.work / f"speed-{arguments.device}-{arguments.domains}"
    folder.mkdir(exist_ok=True)
    loads, steps = Workloads(arguments.data, arguments.domains), Steps(folder)
    steps.once("install", loads.install, classifier, folder / "installation")
    measure = parts(folder, loads, arguments, steps)
    results = {
        name: steps.once(name, measure[name])
        for name in (PARTS if arguments.only is None else arguments.only)
    }
    if arguments.only is None:
        write_result(f"speed-{arguments.device}", {"domains": arguments.domains, **results})
    else:
        print(results)


if __name__ == "__main__":
    main()
