"""Times the served routes, LitServe with the same weights, and the index of keys."""

import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import torch

from benchmarks.gpu.course import requests
from benchmarks.speed.exports import save_networks
from benchmarks.speed.load import back_to_back, summary
from benchmarks.speed.side_by_side import WORKS, theirs
from memory_store.gpu_index import gpu_copier
from memory_store.index import KeyIndex

Figures = dict[str, Any]

_WARM_UP = 4
_WIDTH, _NEIGHBOURS, _SEARCHES = 384, 32, 20


class Load(NamedTuple):
    work: str  # one of `WORKS`
    connections: int
    requests: int  # more than a GPU gets through
    fields: dict[str, Any] | None = None

    def bodies(self, share: float) -> list[Any]:
        count = max(int(share * self.requests), 2 * _WARM_UP)
        return requests(WORKS[self.work].route, count, **self.fields or {})


LOADS = {
    "/classify, 1 connection": Load("classify", 1, 5_000),
    "/classify, 256 connections": Load("classify", 256, 50_000),
    "/classify, `full` adaptation": Load("classify", 1, 50, {"adaptation": "full"}),
    "/answer, 1 connection": Load("answer", 1, 2_000),
    "/answer, 64 connections": Load("answer", 64, 10_000),
    "/generate, new shapes, 32 connections": Load("new shapes", 32, 2_000),
}


def ours(url: str, load: Load, share: float) -> Figures:
    """`share` scales the number of requests, and the time that they get."""
    work, bodies = WORKS[load.work], load.bodies(share)
    back_to_back(url + work.route, bodies[-1:], 1)
    return summary(back_to_back(url + work.route, bodies[:-1], load.connections, share * work.seconds))


def litserve(installation: Path, device: str, share: float) -> dict[str, Figures]:
    """It neither adapts nor verifies. It takes all waiting requests as one batch."""
    exports = installation.with_name("exports")
    save_networks(installation, exports)
    return {
        name: theirs(
            exports,
            load.work,
            load.bodies(share),
            load.connections,
            ("litserve", "transformers", WORKS[load.work].model, load.connections, 1, device),
        )
        for name, load in LOADS.items()
        if load.connections > 1
    }


def keys(device: torch.device, count: int) -> Figures:
    """The keys lie in clusters, as texts' do. Among evenly spread ones, no approximate index would help."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((max(count // 500, 1), _WIDTH), np.float32)
    made = rng.standard_normal((count + 2 * _SEARCHES, _WIDTH), np.float32)
    made += centres[rng.integers(len(centres), size=len(made))]
    to_gpu, started = gpu_copier(str(device)), time.perf_counter()
    index = KeyIndex(range(count), made[:count], to_gpu)
    index.search(made[:1], _NEIGHBOURS)
    built = time.perf_counter() - started

    def milliseconds(at: int, writes: bool) -> float:
        started = time.perf_counter()
        if writes:
            index.add([at], made[at : at + 1])
        index.search(made[at : at + 1], _NEIGHBOURS)
        return 1000 * (time.perf_counter() - started)

    return {
        "keys": count,
        "searched_with": "faiss-gpu" if to_gpu else "FAISS on the CPU",
        "build_seconds": built,
        "search_ms": median(milliseconds(count + at, False) for at in range(_SEARCHES)),
        "write_and_search_ms": median(milliseconds(count + _SEARCHES + at, True) for at in range(_SEARCHES)),
    }
