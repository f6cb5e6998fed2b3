"""Entities through HTTP with default options: F1 on exact spans, tasks in turn, and the cost of serving."""

import random
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import psutil

from benchmarks.running import Steps, argument_parser, ask, learn_once, read_rows, write_result
from everlearn.classification.entities.scores import entity_scores
from service.local_server import LocalServer

Rows = list[dict[str, Any]]

TIMED_TEXTS = 320
BATCH_SIZES = (1, 32)


def restaurants(data: Path, count: int | None) -> dict[str, Rows]:
    rows = read_rows(data / "restaurants8k" / "train.jsonl.gz")
    return {"restaurants": random.Random(0).sample(rows, count) if count else rows}


def snips(data: Path, count: int | None, in_turn: bool) -> dict[str, Rows]:
    by_intent = defaultdict(list)
    for row in read_rows(data / "snips" / "train.jsonl.gz"):
        by_intent[row["label"]].append(row)
    tasks = {
        name: random.Random(0).sample(rows, count or len(rows)) for name, rows in sorted(by_intent.items())
    }
    return tasks if in_turn else {"snips": [row for rows in tasks.values() for row in rows]}


# Each run's set, and its tasks.
RUNS = {
    "restaurants_512": ("restaurants8k", partial(restaurants, count=512)),
    "snips_70_one_task": ("snips", partial(snips, count=70, in_turn=False)),
    "snips_70_seven_tasks": ("snips", partial(snips, count=70, in_turn=True)),
    "restaurants_all": ("restaurants8k", partial(restaurants, count=None)),
    "snips_all_one_task": ("snips", partial(snips, count=None, in_turn=False)),
    "snips_all_seven_tasks": ("snips", partial(snips, count=None, in_turn=True)),
}
TIMED = ("restaurants_512", "snips_70_one_task")


def requests_of(rows: Rows) -> Rows:
    return [{"text": row["text"], "expecting": row.get("expecting")} for row in rows]


def places(holder: dict[str, Any]) -> list[tuple[int, int, str]]:
    return [(one["start"], one["end"], one["entity"]) for one in holder["entities"]]


def scores(server: LocalServer, test: Rows) -> dict[str, Any]:
    test = sorted(test, key=lambda row: len(row["text"]))  # less padding
    pairs = list(zip(test, ask(server, "/classify", requests_of(test)), strict=True))
    accuracy = 100 * fmean(row["label"] == reply["label"] for row, reply in pairs)
    return {**entity_scores((places(row), places(reply)) for row, reply in pairs), "accuracy": accuracy}


def timings(server: LocalServer, rows: Rows, test: Rows) -> dict[str, Any]:
    """Times the model beside one of the same rows without entities. They take turns under any load."""
    server.learn("plain", [{"text": row["text"], "label": row["label"]} for row in rows], model="plain")
    requests, result = requests_of(random.Random(0).sample(test, TIMED_TEXTS)), {}
    for size in BATCH_SIZES:
        times = defaultdict(list)
        batches = [requests[at : at + size] for at in range(0, len(requests), size)]
        for turn, batch in enumerate(batches * (1 if size == 1 else 3)):
            for model in ("classifier", "plain")[:: 1 if turn % 2 else -1]:
                body, started = [request | {"model": model} for request in batch], time.perf_counter()
                server.post("/classify", body if size > 1 else body[0])
                times[model].append(1000 * (time.perf_counter() - started))
        result[f"batch_of_{size}"] = {
            "milliseconds_with": median(times["classifier"]),
            "milliseconds_without": median(times["plain"]),
            "ratio": median(
                one / other for one, other in zip(times["classifier"], times["plain"], strict=True)
            ),
        }
    return result


def learn(server: LocalServer, name: str, rows: Rows) -> float:
    """Gives the seconds of processor time that the learner takes, which other work hardly changes."""

    def used() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process(server.process.pid).children())

    before = used()
    learn_once(server, name, rows)
    return used() - before


def run(name: str, data: Path, folder: Path) -> dict[str, Any]:
    (set_name, tasks_of), steps = RUNS[name], Steps(folder)
    tasks, test = tasks_of(data), read_rows(data / set_name / "test.jsonl.gz")
    with LocalServer(folder) as server:
        server.wait_for_log("waiting for tasks")
        learned = {task: steps.once(task, learn, server, task, rows) for task, rows in tasks.items()}
        result: dict[str, Any] = steps.once("scores", scores, server, test) | {
            "rows": sum(map(len, tasks.values())),
            "learner_cpu_seconds": learned,
        }
        if name in TIMED:
            result["serving"] = steps.once("timings", timings, server, *tasks.values(), test)
    return result


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=RUNS, action="append")
    arguments = parser.parse_args()
    work = arguments.work / "entities"
    work.mkdir(parents=True, exist_ok=True)
    steps = Steps(work)
    results = {
        name: steps.once(name, run, name, arguments.data / "entities", work / name)
        for name in arguments.only or RUNS
    }
    write_result("entities", results)


if __name__ == "__main__":
    main()
