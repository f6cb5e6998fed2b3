"""Swaps between two versions on each default backbone, under traffic, and watches the memory in use."""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.running import learn_once, resident_mib, write_result
from benchmarks.traffic import Traffic
from service.local_server import LocalServer

SAMPLES = Path(__file__).parents[1] / "examples" / "data"
# For each model: its route, the fields of a row that make a request, and its two tasks.
MODELS = {
    "generator": ("/generate", ["act"], ["hotels", "trains"]),
    "classifier": ("/classify", ["text"], ["travel_intents", "parcel_intents"]),
    "reader": ("/answer", ["question", "context"], ["policies", "policies"]),
}
SETTLED_AFTER_SWAPS = 5
_REQUESTS_PER_SECOND = 5


def sample(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (SAMPLES / f"{name}.jsonl").read_text().splitlines()]


def run(folder: Path, model: str, swaps: int) -> dict[str, Any]:
    route, fields, names = MODELS[model]
    requests = [{field: row[field] for field in fields} for row in sample(names[0])[:5]]
    resident = []
    with LocalServer(folder) as server:
        for number, name in enumerate(names, 1):
            learn_once(server, f"{name} {number}", sample(name)[:40])
        with Traffic(
            server.url + route, requests, lambda _, one: one["version"], _REQUESTS_PER_SECOND
        ) as load:
            for swap in range(swaps):
                wanted = swap % 2 + 1
                server.post(f"/models/{model}/versions/{wanted}/promote", {"force": True})
                if {reply["version"] for reply in server.post(route, requests)} != {wanted}:
                    raise RuntimeError(f"version {wanted} of {model} is not being served")
                resident.append(resident_mib(server.process.pid))
    return {
        "requests": len(load.seconds),
        "failed": load.failed,
        "resident_mib": {
            "settled": resident[SETTLED_AFTER_SWAPS - 1],
            "peak": max(resident),
            "end": resident[-1],
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swaps", type=int, default=200)
    parser.add_argument("--work", type=Path, default=Path(".benchmarks"), help="delete it to start afresh")
    arguments = parser.parse_args()
    results = {model: run(arguments.work / f"swaps-{model}", model, arguments.swaps) for model in MODELS}
    write_result("swaps", {"swaps": arguments.swaps, **results})


if __name__ == "__main__":
    main()
