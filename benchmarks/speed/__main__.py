"""Everlearn beside LitServe, CTranslate2 and ONNX Runtime, and under stress. It needs a quiet machine."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.running import Steps, argument_parser, write_result
from benchmarks.speed import alone, precision, under_stress
from benchmarks.speed.epochs import epoch_costs
from benchmarks.speed.exports import export
from benchmarks.speed.side_by_side import WORKS, Figures, ours, setups, theirs
from benchmarks.speed.workloads import Workloads
from everlearn.core.settings import Settings
from everlearn.nn.device import set_up

PARTS = ["peers", "known", "modes", "disturbed", "overload", "start", "epochs", "precision"]
CONNECTIONS = (1, 32)
ROUNDS = 3


def parts(folder: Path, loads: Workloads, device: str, steps: Steps) -> dict[str, Callable[[], Figures]]:
    installation, exports = folder / "installation", folder / "exports"

    def beside_peers(name: str, connections: int) -> Figures:
        """The servers take turns, since a shared machine's speed drifts. Each one's middle round counts."""
        requests = loads.requests(name)
        steps.once("export", export, installation, exports)

        def run(peer_setup: tuple[Any, ...] | None, number: int) -> Figures:
            timed = (
                partial(theirs, exports, setup=(*peer_setup, device))
                if peer_setup
                else partial(ours, installation)
            )
            figures: Figures = steps.once(
                f"{name} {connections} {peer_setup} {number}", timed, name, requests, connections
            )
            return figures

        # A peer's first round is the best of the setups tried.
        runs = {
            peer: max(tried, key=lambda setup: _pace(run(setup, 0)))
            for peer, tried in setups(WORKS[name], connections).items()
        } | {"everlearn": None}
        rounds = [{server: run(setup, number) for server, setup in runs.items()} for number in range(ROUNDS)]
        ranked = {server: sorted((one[server] for one in rounds), key=_pace) for server in runs}
        return {
            server: found[ROUNDS // 2] | {"rounds_per_second": list(map(_pace, found))}
            for server, found in ranked.items()
        }

    def overload(name: str) -> Figures:
        return under_stress.overloaded(installation, f"/{name}", loads.endless(name))

    def epochs() -> Figures:
        backbones, on = ("sclstm", Settings().generator_backbone), set_up(Settings())
        return {name: steps.once(f"epochs {name}", epoch_costs, loads, name, on) for name in backbones}

    def precisions() -> Figures:
        scores = (
            steps.once(f"precision {name}", precision.scored, installation, loads, name)
            for name in ("float32", "auto")
        )
        trained = {
            name: steps.once(f"training {name}", precision.trained, folder / name, loads, name)
            for name in ("float32", "auto")
        }
        return precision.compared(*scores) | {"training": trained}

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
        "start": partial(alone.starting, installation),
        "epochs": epochs,
        "precision": precisions,
    }


def _pace(figures: Figures) -> float:
    return float(figures["per_second"])


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--domains", type=int, default=4, choices=[4, 8, 16], help="of Schema-Guided")
    parser.add_argument("--only", choices=PARTS, nargs="*", help="prints these, and writes no result")
    arguments = parser.parse_args()
    if not (classifier := arguments.work / "clinc150").is_dir():
        parser.error("run `python -m benchmarks.classification --only clinc150` first")
    os.environ["EVERLEARN_DEVICE"] = arguments.device
    folder = arguments.work / f"speed-{arguments.device}-{arguments.domains}"
    folder.mkdir(exist_ok=True)
    loads, steps = Workloads(arguments.data, arguments.domains), Steps(folder)
    steps.once("install", loads.install, classifier, folder / "installation")
    measure = parts(folder, loads, arguments.device, steps)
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
