"""Everlearn beside LitServe, CTranslate2 and ONNX Runtime, and under stress. It needs a quiet machine."""

import os
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks.running import Steps, argument_parser, write_result
from benchmarks.speed import alone, precision, under_stress
from benchmarks.speed.epochs import epoch_costs
from benchmarks.speed.exports import export
from benchmarks.speed.side_by_side import WORKS, Figures, ours, setups, theirs
from benchmarks.speed.workloads import Workloads
from everlearn.models.device import set_up
from everlearn.settings import Settings

PARTS = ["peers", "ours", "known", "modes", "disturbed", "overload", "start", "epochs", "precision"]
CONNECTIONS = (1, 32)


def parts(folder: Path, loads: Workloads, device: str, steps: Steps) -> dict[str, Callable[[], Figures]]:
    installation, exports = folder / "installation", folder / "exports"

    def our_figures(name: str, connections: int) -> Figures:
        found: Figures = steps.once(
            f"ours {name} {connections}", ours, installation, name, loads.requests(name), connections
        )
        return found

    def peers_figures(name: str, connections: int) -> Figures:
        steps.once("export", export, installation, exports)
        run = partial(theirs, exports, name, loads.requests(name), connections)
        return {
            peer: max(
                (steps.once(f"peers {name} {connections} {setup}", run, (*setup, device)) for setup in tried),
                key=lambda figures: figures["per_second"],
            )
            for peer, tried in setups(WORKS[name], connections).items()
        }

    def of_each_work(figures: Callable[[str, int], Figures]) -> Figures:
        return {name: {str(count): figures(name, count) for count in CONNECTIONS} for name in WORKS}

    def overload() -> Figures:
        requests, peak = cycle(loads.requests("classify")), our_figures("classify", 32)["per_second"]
        return under_stress.overloaded(installation, "/classify", requests, peak)

    def epochs() -> Figures:
        backbones, on = ("sclstm", Settings().generator_backbone), set_up(Settings())
        return {name: steps.once(f"epochs {name}", epoch_costs, loads, name, on) for name in backbones}

    def precisions() -> Figures:
        scores = (
            steps.once(f"precision {name}", precision.scored, installation, loads, name)
            for name in ("float32", "auto")
        )
        return precision.compared(*scores)

    return {
        "peers": partial(of_each_work, peers_figures),
        "ours": partial(of_each_work, our_figures),
        "known": partial(alone.known_shapes, installation, loads),
        "modes": partial(alone.adaptation_modes, installation, loads),
        "disturbed": partial(under_stress.disturbed, installation, loads),
        "overload": overload,
        "start": partial(alone.starting, installation),
        "epochs": epochs,
        "precision": precisions,
    }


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
