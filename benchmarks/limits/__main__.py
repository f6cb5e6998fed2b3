"""Measures fair turns, memory under the costliest requests, refusals, and the cost of teaching a row."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.limits import fairness, refusals, teaching
from benchmarks.limits.costly import costly_requests
from benchmarks.running import RESULTS, Steps, argument_parser, learn_once, write_result
from benchmarks.speed.workloads import Workloads
from service.local_server import LocalServer

_PARTS = ("turns", "refusals", "teaching", "memory")


def _install_served(folder: Path, loads: Workloads) -> None:
    with LocalServer(folder) as server:
        learn_once(server, "acts", loads.taught_acts, epochs=1)
        learn_once(server, "texts", loads.texts("train")[:1_500])
        learn_once(server, "questions", loads.questions("train")[:50])


def _install_taught(folder: Path, loads: Workloads) -> None:
    with LocalServer(folder) as server:
        teaching.install(server, loads)


def _turns(folder: Path, loads: Workloads, steps: Steps) -> dict[str, Any]:
    costly = costly_requests(loads)
    times = {
        short: {
            name: steps.once(f"{short}, {name}", fairness.short_times, folder, loads, short, costly.get(name))
            for name in ("quiet", *names)
        }
        for short, names in fairness.PAIRS.items()
    }
    pieces = {
        name: steps.once(f"pieces, {name}", fairness.pieces, folder, one) for name, one in costly.items()
    }
    return {"short": times, "pieces": pieces}


def _measure(part: str, work: Path, loads: Workloads, steps: Steps, minutes: int) -> Any:
    if part == "turns":
        return _turns(work / "served", loads, steps)
    if part == "memory":
        return steps.once(part, fairness.memory, work / "served", loads, costly_requests(loads), minutes)
    with TemporaryDirectory(dir=work) as scratch:  # these two change what is stored
        if part == "refusals":
            return steps.once(part, refusals.refusals, Path(scratch))
        shutil.copytree(work / "taught", scratch, dirs_exist_ok=True)
        return steps.once(part, teaching.teaching, Path(scratch), loads)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--only", nargs="*", choices=_PARTS, default=_PARTS, help="none only trains the models"
    )
    parser.add_argument("--minutes", type=int, default=10, help="of the memory test")
    arguments = parser.parse_args()
    work, loads = arguments.work / "limits", Workloads(arguments.data, domains=2)
    work.mkdir(parents=True, exist_ok=True)
    steps = Steps(work)
    steps.once("served", _install_served, work / "served", loads)
    steps.once("taught", _install_taught, work / "taught", loads)
    path = RESULTS / "limits.json"
    result = json.loads(path.read_text()) if path.exists() else {}
    for part in arguments.only:
        result[part] = _measure(part, work, loads, steps, arguments.minutes)
        write_result("limits", result)


if __name__ == "__main__":
    main()
