"""Takes a fleet under load through swaps and seeded faults, and counts what was lost, doubled or late."""

import argparse
import random
import string
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.fleet_processes import Fleet, until
from benchmarks.running import resident_mib, write_result
from benchmarks.swaps import SETTLED_AFTER_SWAPS
from everlearn.core.errors import Outage
from everlearn.core.wire.tasks import UNFINISHED, Status
from everlearn.generation.networks.transformer import BASE_FILE
from memory_store import memory, models, tasks, versions
from memory_store.artifacts import key_of

FAULTS = [
    "kill_server",
    "kill_learner",
    "pause_learner",
    "wipe_redis",
    "restart_postgres",
    "cut_s3",
    "damage",
]


def read(fleet: Fleet, query: Any, *arguments: Any) -> Any:
    """From SQL, since a server that is asked about a task or a model catches up at once."""

    def attempt() -> list[Any]:
        with suppress(Outage), fleet.store.database.read() as connection:
            return [query(connection, *arguments)]
        return []

    return until(attempt)[0]


def seconds_until_agreed(fleet: Fleet) -> float:
    started, model = time.monotonic(), read(fleet, models.get_model, "generator")

    def agreed() -> bool:
        replies = (server.post("/generate", {"act": "bye"}) for server in fleet.servers.values())
        return {(one["version"], one["memory_revision"]) for one in replies} == {
            (model.live_version, model.memory_revision)
        }

    until(agreed)
    return time.monotonic() - started


def damage_and_mend(fleet: Fleet) -> float:
    """Rolls back to a version whose weights are damaged, and then restores them."""
    model = read(fleet, models.get_model, "generator")
    parent = read(fleet, versions.find_version, model.id, model.live_version - 1)
    [(name, checksum)] = [file for file in parent.files.items() if file[0] != BASE_FILE]
    backend, key = fleet.store.artifacts.backend, key_of(model.id, name, checksum)
    sound = backend.read(key)
    backend.write(key, sound[:-1])
    if "damaged" not in fleet.send("/models/generator/rollback", None, 0)["error"]:
        raise RuntimeError("the damage went unnoticed")
    time.sleep(1)
    backend.write(key, sound)
    seconds = seconds_until_agreed(fleet)
    fleet.send(f"/models/generator/versions/{model.live_version}/promote", None, 1)
    return max(seconds, seconds_until_agreed(fleet))


def one_swap(
    fleet: Fleet, number: int, fault: str | None, chance: random.Random
) -> tuple[int, dict[str, str], float]:
    """The task's id, the wording that was taught meanwhile, and how long the replicas took to agree."""
    word = "".join(chance.choices(string.ascii_lowercase, k=8))
    rows = [{"act": f"inform(colour=c{n})", "text": f"We have it in c{n}, {word}."} for n in range(12)]
    upload = {"name": "shop", "mode": "replace", "examples": rows, "options": {"epochs": 8, "patience": 8}}
    task_id = fleet.send("/tasks", upload, number % 2, **{"Idempotency-Key": word})["id"]
    pin = {"act": f"{word}(size=XL)", "text": f"Only XL, {word}."}
    fleet.send("/memory", {"examples": [pin]}, (number + 1) % 2)
    if fault and fault != "damage":
        time.sleep(chance.uniform(0, 0.3))
        getattr(fleet, fault)(task_id)
    until(lambda: read(fleet, tasks.get_task, task_id).status not in UNFINISHED)
    seconds = seconds_until_agreed(fleet)
    return task_id, pin, max(seconds, damage_and_mend(fleet)) if fault == "damage" else seconds


def run(folder: Path, swaps: int, faults: int, seed: int, backbone: str = "sclstm") -> dict[str, Any]:
    chance = random.Random(seed)
    plan = dict(zip(chance.sample(range(2, swaps + 1), faults), FAULTS * faults, strict=False))
    rounds, resident = [], []
    with Fleet(folder, backbone) as fleet:
        for number in range(1, swaps + 1):
            rounds.append(one_swap(fleet, number, plan.get(number), chance))
            resident.append(resident_mib(fleet.servers[0].process.pid))  # which is never killed
        task_ids, pins, seconds = zip(*rounds, strict=True)
        model = read(fleet, models.get_model, "generator")
        made = read(fleet, versions.list_versions, model.id, 0, 10 * swaps)
        stored = read(fleet, memory.search, memory.Search(taught=True), None, 10 * swaps)
        ended = [read(fleet, tasks.get_task, task_id).status for task_id in task_ids]
        in_use = [
            all(
                server.post("/generate", {"act": pin["act"]})["text"] == pin["text"]
                for server in fleet.servers.values()
            )
            for pin in pins
        ]
    return {
        "swaps": len(made),
        "faults": Counter(plan.values()),
        "tasks_lost": swaps - ended.count(Status.PUBLISHED),
        "tasks_applied_twice": len(made) - len({version.task_id for version in made} & set(task_ids)),
        "versions_out_of_line": sum(version.parent != version.number - 1 for version in made),
        "writes_lost": in_use.count(False),
        "writes_applied_twice": max(len(stored), model.memory_revision) - swaps,
        "requests": fleet.requests["requests"],
        "failed_requests": fleet.requests["failed"],
        "slowest_agreement_seconds": max(seconds),
        "resident_mib": {
            "settled": resident[SETTLED_AFTER_SWAPS - 1],
            "peak": max(resident),
            "end": resident[-1],
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swaps", type=int, default=100)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backbone", default="sclstm")
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="everlearn-fleet-"))
    print(f"The logs are in {folder}", flush=True)
    result = run(folder, arguments.swaps, arguments.faults, arguments.seed, arguments.backbone)
    write_result(f"fleet-{arguments.backbone.rpartition('/')[2]}", result)


if __name__ == "__main__":
    main()
