"""Learns and serves all three kinds on a GPU, compares the replies with the CPU's, and times them."""

import argparse
import json
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.gpu import course, data, timings
from benchmarks.gpu.backbones import save_backbones
from benchmarks.gpu.profiles import profiles
from benchmarks.running import machine, print_table
from everlearn.core.settings import Settings
from everlearn.nn.device import choose_device
from service.local_server import LocalServer

_LARGEST_GAP = 0.01  # between the two devices' scores in float32
_FEWEST_SAME = 0.9  # a random network has near ties, which rounding can turn


class Size(NamedTuple):
    acts: int
    rows: int
    compared: int
    keys: int
    load: float


_WHOLE, _SMALL = Size(5_000, 1_400, 32, 1_000_000, 1), Size(24, 40, 4, 1_000, 0.002)


def _replies(installation: Path, size: Size, device: str, precision: str) -> dict[str, Any]:
    settings = {"EVERLEARN_DEVICE": device, "EVERLEARN_PRECISION": precision}
    with LocalServer(installation, ["--no-learner"], settings) as server:
        return course.ask(server, size.compared)


def _measure(folder: Path, device: str, is_small: bool) -> dict[str, Any]:
    """Prints each table as soon as it has it, so that a run that is cut off still tells something."""
    size, installation = _SMALL if is_small else _WHOLE, folder / "installation"
    backbones = save_backbones(folder, data.corpus(), is_small)
    settings = {
        f"EVERLEARN_{name.upper()}": value for name, value in (backbones | {"device": device}).items()
    }
    with LocalServer(installation, settings=settings) as server:
        server.wait_for_log("waiting for tasks")
        uploads = course.uploads(size.acts, size.rows)
        live = {one.name: course.teach(server, one) for one in uploads}
        print_table(
            ["Task", "Rows", "Until live, s"],
            [(one.name, len(one.examples), f"{live[one.name]:.1f}") for one in uploads],
        )
        served = course.ask(server, size.compared)
        loads = {name: timings.ours(server.url, load, size.load) for name, load in timings.LOADS.items()}
    has_peer = find_spec("litserve") and not is_small
    peer = timings.litserve(installation, device, size.load) if has_peer else {}
    print_table(
        ["Load", "p50, ms", "p99, ms", "A second", "LitServe, a second"],
        [
            (
                name,
                *(f"{ours[figure]:.1f}" for figure in ("p50_ms", "p99_ms", "per_second")),
                f"{peer[name]['per_second']:.1f}" if name in peer else "not run",
            )
            for name, ours in loads.items()
        ],
    )

    expected = _replies(installation, size, "cpu", "float32")
    exact = _replies(installation, size, device, "float32") if device != "cpu" else expected
    agreed = {
        precision: {name: course.agreement(found[name], expected[name]) for name in expected}
        for precision, found in (("float32", exact), ("auto", served))
    }
    print_table(
        ["Same as the CPU in float32", *(f"{name}: replies; largest gap" for name in agreed)],
        [
            (
                name,
                *(
                    f"{one[name].same} of {one[name].replies}; {one[name].largest_gap:.4f}"
                    for one in agreed.values()
                ),
            )
            for name in expected
        ],
    )

    keys = timings.keys(choose_device(device), size.keys)
    print_table(list(keys), [[f"{one:.2f}" if isinstance(one, float) else one for one in keys.values()]])
    stores: dict[str, Any] = dict.fromkeys(("database_url", "artifacts_url", "redis_url"))
    for table in profiles(Settings(data_dir=installation, device=device, **stores), size.compared):
        print(table)
    return {"seconds_until_live": live, "loads": loads, "litserve": peer, "agreement": agreed, "keys": keys}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--small", action="store_true", help="tiny networks and few rows, for a CPU")
    parser.add_argument("--result", type=Path, help="a JSON file to write the figures to")
    arguments = parser.parse_args()
    print(choose_device(arguments.device), machine(), end="\n\n")
    with TemporaryDirectory() as folder:
        result = _measure(Path(folder), arguments.device, arguments.small)
    if arguments.result:
        arguments.result.write_text(json.dumps({"machine": machine(), **result}, indent=1) + "\n")
    if differing := [
        name
        for name, found in result["agreement"]["float32"].items()
        if found.same < _FEWEST_SAME * found.replies or found.largest_gap > _LARGEST_GAP
    ]:
        sys.exit(f"in float32, {arguments.device} and the CPU disagree on {'; '.join(differing)}")


if __name__ == "__main__":
    main()
