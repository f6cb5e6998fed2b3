"""What `POST /memory` costs for one row, in a small model and in one with ten times the rows or labels."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from benchmarks.limits.capped import CappedServer
from benchmarks.speed.workloads import Rows, Workloads
from service.local_server import LocalServer

_TAUGHT = 64  # one at a time. The largest classifier's version 0 refits once in as many
_NEW_LABEL_EVERY = 8
_SIZES = {"small": (15, 10), "10x rows": (15, 100), "10x labels": (150, 10)}  # labels, and rows of each


class Model(NamedTuple):
    name: str
    rows: Rows
    more: Rows
    is_trained: bool = False


def models(loads: Workloads) -> Iterator[Model]:
    by_label = defaultdict(list)
    for row in loads.texts("train"):
        by_label[row["label"]].append({"text": row["text"], "label": row["label"]})
    labels = sorted(by_label)
    more = [row for row in loads.texts() if row["label"] in labels[:15]][:_TAUGHT]
    more = [
        {"text": row["text"], "label": row["label"] if at % _NEW_LABEL_EVERY else f"new label {at}"}
        for at, row in enumerate(more)
    ]
    for size, (count, each) in _SIZES.items():
        rows = [row for label in labels[:count] for row in by_label[label][:each]]
        yield Model(f"classifier at version 0, {size}", rows, more)
        yield Model(f"trained classifier, {size}", rows, more, is_trained=True)
    questions = loads.questions("train")
    for size, count in {"small": 30, "10x rows": 300}.items():
        yield Model(f"reader at version 0, {size}", questions[:count], questions[-_TAUGHT // 4 :])
    pins = [{"act": f"inform(code {n}=A1)", "text": f"Your code {n} is A1."} for n in _words(1_500 + _TAUGHT)]
    for size, count in {"small": 150, "10x rows": 1_500}.items():
        yield Model(f"pins, {size}", pins[:count], pins[-_TAUGHT:])


def _words(count: int) -> list[str]:
    return [str(number).translate(str.maketrans("0123456789", "abcdefghij")) for number in range(count)]


def install(server: LocalServer, loads: Workloads) -> None:
    stored = {model["name"] for model in server.http.get("/models").json()["items"]}
    for name, rows, _, is_trained in models(loads):
        if name not in stored and is_trained:
            server.learn("rows", rows, model=name)
        elif name not in stored:
            server.post("/memory", {"examples": rows, "model": name, "force": True})


def teaching(folder: Path, loads: Workloads) -> dict[str, Any]:
    figures = {}
    with CappedServer(folder) as server:
        for name, rows, more, _ in models(loads):
            times = []
            for row in more:
                started = time.perf_counter()
                server.post("/memory", {"examples": [row], "model": name, "force": True})
                times.append(1000 * (time.perf_counter() - started))
            figures[name] = {
                "rows": len(rows),
                "p50_ms": median(times),
                "mean_ms": fmean(times),
                "max_ms": max(times),
            }
    return figures
