"""What a swap, a learner and too many requests do to the replies' times."""

import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.speed.load import Sample, at_a_rate, back_to_back, encoded, summary
from benchmarks.speed.side_by_side import Figures, resident_mib
from benchmarks.speed.workloads import Workloads
from service.local_server import LocalServer

_SECONDS = 15
_KNOWN_ACTS = 200
_RATES = {"/generate": 100, "/classify": 20}
_MAX_WAITING = {"/classify": 1_024, "/answer": 64}  # the default, and what the manual advises
_MODELS = {"/generate": "generator", "/classify": "classifier"}


def disturbed(installation: Path, loads: Workloads) -> Figures:
    """On a copy, since it changes the live versions."""
    folder = installation.with_name("disturbed")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(installation, folder)
    acts, figures = loads.test_acts[:_KNOWN_ACTS], dict[str, Figures]()
    requests = {"/generate": cycle(acts), "/classify": cycle(loads.requests("classify"))}
    with LocalServer(folder) as server:
        server.wait_for_log("waiting for tasks")
        server.post("/generate", acts)

        def send(route: str, is_over: Callable[[], bool]) -> Figures:
            samples = at_a_rate(
                server.url, map(partial(encoded, server.url + route), requests[route]), _RATES[route], is_over
            )
            return summary(samples) | {"failed": sum(one.status != 200 for one in samples)}

        for route, model in _MODELS.items():
            figures[route] = {"quiet": send(route, _timer())}
            with ThreadPoolExecutor(1) as operator:
                swapping = operator.submit(_swap_for_a_while, server, model)
                figures[route]["swapping"] = send(route, swapping.done) | swapping.result()

        server.post("/generate", acts)
        task = server.post(
            "/tasks", {"name": "long", "examples": loads.taught_acts, "options": {"epochs": 20}}
        )
        while (server.http.get(f"/tasks/{task['id']}").json()["progress"] or {}).get("stage") != "training":
            time.sleep(0.5)
        for route in _MODELS:
            figures[route]["training"] = send(route, _timer())
    shutil.rmtree(folder)
    return figures


def overloaded(installation: Path, route: str, requests: Iterator[Any]) -> Figures:
    limits = {"EVERLEARN_MAX_WAITING": str(_MAX_WAITING[route])}
    with LocalServer(installation, ["--no-learner"], limits) as server:
        peak = summary(back_to_back(server.url + route, list(islice(requests, 5_000)), 32, 8))["per_second"]
        before = resident_mib(server.process.pid)
        flood = [encoded(server.url + route, one) for one in islice(requests, int(11 * peak * _SECONDS))]
        samples = at_a_rate(server.url, iter(flood), 10 * peak, _timer())
        after = resident_mib(server.process.pid)
    served, refused = ([one for one in samples if one.status == status] for status in (200, 429))
    return {
        "max_waiting": _MAX_WAITING[route],
        "peak_per_second": peak,
        "offered_per_second": len(samples) / _SECONDS,
        "share_of_peak": _rate(served, refused[0].sent, samples[-1].sent) / peak,
        "refusals": summary(refused),
        "served": summary(served),
        "failed": len(samples) - len(served) - len(refused),
        "resident_mib": {"before": before, "after": after},
    }


def _rate(served: list[Sample], start: float, end: float) -> float:
    return sum(start < one.sent + one.seconds <= end for one in served) / (end - start)


def _swap_for_a_while(server: LocalServer, model: str) -> Figures:
    """One swap straight after another, between the last two versions."""
    last = server.http.get(f"/models/{model}/versions").json()["items"][-1]["version"]
    started, is_over, swaps = time.perf_counter(), _timer(), 0
    while not is_over():
        for version in (last - 1, last):
            server.post(f"/models/{model}/versions/{version}/promote", {"force": True})
            swaps += 1
    return {"seconds_a_swap": (time.perf_counter() - started) / swaps}


def _timer() -> Callable[[], bool]:
    until = time.perf_counter() + _SECONDS
    return lambda: time.perf_counter() > until
