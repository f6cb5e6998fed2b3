"""Us and each peer, on the same requests in the same order."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path
from statistics import fmean, median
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
    seconds: float  # for each round
    batches: tuple[int, int]  # the sizes that suit a peer with one worker, and with two


WORKS = {
    "new shapes": Work("/generate", "generator", 7, (32, 16)),
    "classify": Work("/classify", "classifier", 3, (32, 16)),
    "answer": Work("/answer", "reader", 5, (4, 1)),
}
_AROUND_ONNX = [("litserve", "transformers"), ("litserve", "onnxruntime"), ("bare", "onnxruntime")]
_PEERS = {
    "generator": [("litserve", "transformers"), ("bare", "ctranslate2"), ("bare", "beam")],
    "classifier": _AROUND_ONNX,
    "reader": _AROUND_ONNX,
}
_ROUNDS = 3


class _Server(NamedTuple):
    name: str
    url: str
    process_id: int
    setup: tuple[Any, ...] = ()


def compared(
    installation: Path, exports: Path, name: str, requests: Rows, connections: int, device: str
) -> Figures:
    """The servers take turns, since speed drifts. Each peer's best setup counts, by its middle round."""
    work = WORKS[name]
    sizes = [(1, 1)] if connections == 1 else list(zip(work.batches, (1, 2), strict=True))
    with ExitStack() as running:
        own = running.enter_context(LocalServer(installation, ["--no-learner"]))
        servers = [_Server("everlearn", own.url + work.route, own.process.pid)]
        for peer, size in product(_PEERS[work.model], sizes):
            setup = (*peer, work.model, *size, device)
            servers.append(_Server(" ".join(peer), *running.enter_context(_peer(exports, setup)), setup))
        rounds: dict[_Server, list[Figures]] = {server: [] for server in servers}
        for number, server in product(range(_ROUNDS), servers):
            with _paused([one.process_id for one in servers if one is not server]):
                rounds[server].append(_round(server, work, requests[number::_ROUNDS], connections))
    figures = {}
    for server, found in sorted(rounds.items(), key=lambda pair: median(map(_pace, pair[1]))):
        found.sort(key=_pace)
        figures[server.name] = found[_ROUNDS // 2] | {"rounds_per_second": list(map(_pace, found))}
    return figures


def theirs(exports: Path, name: str, requests: Rows, connections: int, setup: tuple[Any, ...]) -> Figures:
    with _peer(exports, setup) as (url, process_id):
        return _round(_Server("", url, process_id, setup), WORKS[name], requests, connections)


def _round(server: _Server, work: Work, requests: Rows, connections: int) -> Figures:
    is_peer_writer = work.model == "generator" and server.setup
    requests = as_prompts(requests) if is_peer_writer else requests
    back_to_back(server.url, requests[-_WARM_UP:], min(connections, _WARM_UP))
    samples = back_to_back(server.url, requests[:-_WARM_UP], connections, work.seconds)
    figures = summary(samples) | {"resident_mib": resident_mib(server.process_id), "setup": server.setup}
    if is_peer_writer:  # a peer that said nothing, or never stopped, would be no measure
        figures["words_a_reply"] = fmean(len(json.loads(one.body)["text"].split()) for one in samples)
    return figures


def _pace(figures: Figures) -> float:
    return float(figures["per_second"])


@contextmanager
def _paused(process_ids: list[int]) -> Iterator[None]:
    """An idle server may still poll, which would cost the one that is being timed."""
    processes = [
        one for parent in map(psutil.Process, process_ids) for one in (parent, *parent.children(True))
    ]
    try:
        for process in processes:
            process.suspend()
        yield
    finally:
        for process in processes:
            process.resume()


def resident_mib(process_id: int) -> float:
    """With its children, and pages that they share counted once."""
    process = psutil.Process(process_id)
    return float(sum(one.memory_full_info().pss for one in (process, *process.children(True))) / 2**20)


@contextmanager
def _peer(exports: Path, setup: tuple[Any, ...]) -> Iterator[tuple[str, int]]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.speed.peers", str(exports), str(port), json.dumps(setup)]
    with subprocess.Popen(
        command,
        env=os.environ | {"HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"},
        stdout=subprocess.DEVNULL,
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
