"""Takes a fleet under load through swaps and seeded faults, and counts what was lost, doubled or late."""

import argparse
import random
import string
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from benchmarks.fleet_processes import SETUPS, Fleet, Setup, until
from benchmarks.fleet_workloads import Workload
from benchmarks.running import resident_mib, write_result
from benchmarks.swaps import SETTLED_AFTER_SWAPS
from everlearn.core.errors import Outage
from everlearn.core.wire.tasks import UNFINISHED, Status
from memory_store import memory, models, tasks, versions
from memory_store.artifacts import key_of
from memory_store.database import Connection

P = ParamSpec("P")

FAULTS = [
    "kill_server",
    "kill_learner",
    "pause_learner",
    "wipe_redis",
    "restart_postgres",
    "cut_s3",
    "damage",
]
POOLED_FAULTS = [*FAULTS, "restart_pgbouncer"]
_QUIET_ROUNDS = 2  # the first loads the backbones, and the second shows how long a task takes


@dataclass
class History:
    """What one model was sent, and how that went."""

    work: Workload
    plan: dict[int, str]  # the fault of each round that has one
    task_ids: list[int] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    task_seconds: list[float] = field(default_factory=list)
    agreement_seconds: list[float] = field(default_factory=list)
    faults_during_a_task: int = 0


def read(
    fleet: Fleet, query: Callable[Concatenate[Connection, P], Any], *args: P.args, **kwargs: P.kwargs
) -> Any:
    """From SQL, since a server that is asked about a task or a model catches up at once."""

    def attempt() -> list[Any]:
        with suppress(Outage), fleet.store.database.read() as connection:
            return [query(connection, *args, **kwargs)]
        return []

    return until(attempt)[0]


def seconds_until_agreed(fleet: Fleet, work: Workload) -> float:
    started, model = time.monotonic(), read(fleet, models.get_model, work.model)

    def agreed() -> bool:
        # A server may refuse a model whose first version it has yet to hear of.
        replies = (server.http.post(work.path, json=work.traffic[0][0]) for server in fleet.servers.values())
        found = {(one.json().get("version"), one.json().get("memory_revision")) for one in replies}
        return found == {(model.live_version, model.memory_revision)}

    until(agreed)
    return time.monotonic() - started


def damage_and_mend(fleet: Fleet, work: Workload) -> float:
    """Rolls back to a version whose weights are damaged, and then restores them."""
    model = read(fleet, models.get_model, work.model)
    parent = read(fleet, versions.find_version, model.id, model.live_version - 1)
    backend = fleet.store.artifacts.backend
    live = read(fleet, versions.find_version, model.id, model.live_version)
    keys = [key_of(model.id, *file) for file in parent.files.items() - live.files.items()]
    sound = {key: backend.read(key) for key in keys}
    for key, content in sound.items():
        backend.write(key, content[:-1])
    if "damaged" not in (fleet.send(f"/models/{work.model}/rollback", None, 0)["error"] or ""):
        raise RuntimeError("the damage went unnoticed")
    time.sleep(1)
    for key, content in sound.items():
        backend.write(key, content)
    seconds = seconds_until_agreed(fleet, work)
    fleet.send(f"/models/{work.model}/versions/{model.live_version}/promote", None, 1)
    return max(seconds, seconds_until_agreed(fleet, work))


def one_swap(fleet: Fleet, history: History, number: int, chance: random.Random) -> None:
    """Uploads a task and teaches a row. The round's fault strikes at a random moment of the task."""
    work, fault, started = history.work, history.plan.get(number), time.monotonic()
    word = "".join(chance.choices(string.ascii_lowercase, k=8))
    upload = {"name": "shop", "mode": "replace", "examples": work.rows(word), "options": work.options}
    task_id = fleet.send("/tasks", upload, number % 2, **{"Idempotency-Key": word})["id"]
    fleet.send("/memory", {"examples": [work.lesson(word)[0]]}, (number + 1) % 2)

    def is_unfinished() -> bool:
        return read(fleet, tasks.get_task, task_id).status in UNFINISHED

    if fault and fault != "damage":
        time.sleep(max(started + chance.random() * min(history.task_seconds) - time.monotonic(), 0))
        history.faults_during_a_task += is_unfinished()
        getattr(fleet, fault)(task_id)
    until(lambda: not is_unfinished(), pause=0.2)
    history.task_ids.append(task_id)
    history.words.append(word)
    history.task_seconds.append(time.monotonic() - started)
    history.agreement_seconds.append(seconds_until_agreed(fleet, work))
    if fault == "damage":
        history.agreement_seconds.append(damage_and_mend(fleet, work))
    print(f"{work.model} {number}: {fault or 'no fault'}, {time.monotonic() - started:.0f} s", flush=True)


def count_mistakes(fleet: Fleet, history: History) -> dict[str, int]:
    work, swaps = history.work, len(history.task_ids)
    model = read(fleet, models.get_model, work.model)
    made = read(fleet, versions.list_versions, model, 0, 10 * swaps)
    stored = read(fleet, memory.search, memory.Search(work.model, taught=True), None, 10 * swaps)
    ended = [read(fleet, tasks.get_task, task_id).status for task_id in history.task_ids]
    in_use = [
        all(server.post(work.path, request)[work.said] == right for server in fleet.servers.values())
        for _, request, right in map(work.lesson, history.words)
    ]
    return {
        "swaps": len(made),
        "faults_during_a_task": history.faults_during_a_task,
        "tasks_lost": swaps - ended.count(Status.PUBLISHED),
        "tasks_applied_twice": len(made) - len({version.task_id for version in made} & set(history.task_ids)),
        "versions_out_of_line": sum(version.parent != version.number - 1 for version in made),
        "writes_lost": in_use.count(False),
        "writes_applied_twice": max(len(stored), model.memory_revision, swaps) - swaps,
    }


def run(folder: Path, setup: Setup, is_pooled: bool, swaps: int, faults: int, seed: int) -> dict[str, Any]:
    """`swaps` and `faults` are those of each model."""
    chance, kinds = random.Random(seed), cycle(POOLED_FAULTS if is_pooled else FAULTS)
    rounds = range(_QUIET_ROUNDS + 1, swaps + 1)
    histories = [
        History(work, dict(zip(chance.sample(rounds, faults), kinds, strict=False)))
        for work in setup.workloads
    ]
    resident = []
    with Fleet(folder, setup, is_pooled) as fleet:
        for number in range(1, swaps + 1):
            for history in histories:
                one_swap(fleet, history, number, chance)
            if number == 1:  # a classifier answers nothing before its first task
                for server in fleet.servers:
                    fleet.start_traffic(server)
            resident.append(resident_mib(fleet.servers[0].process.pid))  # which is never killed
        counts = [count_mistakes(fleet, history) for history in histories]
    return {
        "faults": Counter(fault for history in histories for fault in history.plan.values()),
        **{name: sum(count[name] for count in counts) for name in counts[0]},
        "requests": fleet.requests["requests"],
        "failed_requests": fleet.requests["failed"],
        "slowest_agreement_seconds": max(max(history.agreement_seconds[1:]) for history in histories),
        "resident_mib": {
            "settled": resident[SETTLED_AFTER_SWAPS - 1],
            "peak": max(resident),
            "end": resident[-1],
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swaps", type=int, default=100, help="for each model")
    parser.add_argument("--faults", type=int, default=50, help="for each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backbones", choices=SETUPS, default="sclstm")
    parser.add_argument("--pgbouncer", action="store_true")
    given = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="everlearn-fleet-"))
    print(f"The logs are in {folder}", flush=True)
    result = run(folder, SETUPS[given.backbones], given.pgbouncer, given.swaps, given.faults, given.seed)
    write_result(f"fleet-{given.backbones}{'-pgbouncer' * given.pgbouncer}", result)


if __name__ == "__main__":
    main()
