"""Us and each peer, on the same requests in the same order, each in a freshly started server."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.services import free_port
from benchmarks.speed.load import back_to_back, summary
from benchmarks.speed.workloads import Rows, as_prompts
from service.local_server import LocalServer

Figures = dict[str, Any]
_WARM_UP = 4  # requests, from the end of the list, which no timed run gets to


class Work(NamedTuple):
    route: str
    model: str
    seconds: float  # for each run
    engines: tuple[str, ...] = ()  # the bare engine's types of weights


WORKS = {
    "test acts": Work("/generate", "generator", 12),
    "new shapes": Work("/generate", "generator", 10, ("int8", "float32")),
    "classify": Work("/classify", "classifier", 5, ("int8", "float32")),
    "answer": Work("/answer", "reader", 6),
}


def setups(work: Work, connections: int) -> dict[str, list[tuple[str, str, int, int]]]:
    """Those worth trying for each peer, as in `peers.Setup`. The fastest counts."""
    sizes = [(1, 1)] if connections == 1 else [(32, 1), (16 if work.model == "classifier" else 4, 2)]
    bare = [(engine, work.model, *size) for engine in work.engines for size in ((32, 1), (16, 2))]
    return {"litserve": [("litserve", work.model, *size) for size in sizes]} | (
        {"bare": bare} if bare else {}
    )


def ours(installation: Path, name: str, requests: Rows, connections: int) -> Figures:
    """The test acts are all sent, since the cache warms as they go."""
    work = WORKS[name]
    with LocalServer(installation, ["--no-learner"]) as server:
        seconds = 3600 if name == "test acts" else work.seconds
        samples = back_to_back(server.url + work.route, requests, connections, seconds)
        return summary(samples) | {"resident_mib": resident_mib(server.process.pid)}


def theirs(exports: Path, name: str, requests: Rows, connections: int, setup: tuple[Any, ...]) -> Figures:
    work = WORKS[name]
    requests = as_prompts(requests) if work.model == "generator" else requests
    with _peer(exports, setup) as (url, process_id):
        back_to_back(url, requests[-_WARM_UP:], min(connections, _WARM_UP))
        samples = back_to_back(url, requests[:-_WARM_UP], connections, work.seconds)
        figures = summary(samples) | {"resident_mib": resident_mib(process_id), "setup": setup}
    if work.model == "generator":  # a peer that said nothing, or never stopped, would be no measure
        figures["words_a_reply"] = fmean(len(json.loads(one.body)["text"].split()) for one in samples)
    return figures


def resident_mib(process_id: int) -> float:
    """With its children, and pages that they share counted once."""
    process = psutil.Process(process_id)
    return float(sum(one.memory_full_info().pss for one in (process, *process.children(True))) / 2**20)


@contextmanager
def _peer(exports: Path, setup: tuple[Any, ...]) -> Iterator[tuple[str, int]]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.speed.peers", str(exports), str(port), json.dumps(setup)]
    with subprocess.Popen(
        command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, stdout=subprocess.DEVNULL
    ) as process:
        try:
            while not _is_ready(port):
                if process.poll() is not None:
                    raise RuntimeError(f"the peer {setup} ended with status {process.returncode}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/predict", process.pid
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(True):
                    child.kill()
            process.kill()


def _is_ready(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False
