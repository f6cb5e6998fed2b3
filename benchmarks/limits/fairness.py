"""A short request's time while another caller sends costly ones, and the memory that those leave behind."""

import json
import time
from contextlib import ExitStack, closing, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.limits.capped import CappedServer
from benchmarks.limits.costly import LIMITS, Costly, CostlyCaller, new_shapes
from benchmarks.speed.workloads import Workloads
from benchmarks.traffic import Traffic
from everlearn.core.settings import Settings
from everlearn.kinds import KINDS
from everlearn.nn.device import BATCHES_AT_ONCE, THREADS, use_threads
from memory_store.store import open_store
from service.runtime.batching import CallerGone
from service.runtime.kinds import SERVING
from service.runtime.long_requests import Work, batches_of
from service.runtime.registry import Registry

Figures = dict[str, Any]

# Each short request, and the costly callers that it is timed against.
PAIRS = {
    "classify": ["long texts", "new slots"],
    "answer": ["long passages"],
    "cached shapes": ["new slots", "long names"],
    "new shapes": ["new slots", "long names", "known slots"],
}
_ROUTES = {
    "classify": "/classify",
    "answer": "/answer",
    "cached shapes": "/generate",
    "new shapes": "/generate",
}
_SECONDS, _PIECE_SECONDS = 15, 5
_PER_SECOND = 20
_CACHED = 10
_IDLE_CORES = 0.1


def _short_requests(loads: Workloads, name: str) -> list[Any]:
    if name == "new shapes":
        return new_shapes(loads)
    return loads.test_acts[:_CACHED] if name == "cached shapes" else loads.requests(name)


def _warm_up(server: CappedServer, loads: Workloads) -> None:
    """Loads all that is loaded on first use, such as each domain's verifier."""
    for name in ("classify", "answer"):
        server.post(_ROUTES[name], loads.requests(name)[-1])
    for request in (*loads.test_acts[:_CACHED], *loads.test_acts[-1:]):
        server.post("/generate", request)


def short_times(folder: Path, loads: Workloads, short: str, costly: Costly | None) -> Figures:
    """On a fresh server, so that the same shapes are new each time."""
    with CappedServer(folder) as server:
        _warm_up(server, loads)
        traffic = Traffic(
            server.url + _ROUTES[short], _short_requests(loads, short), lambda *_: True, _PER_SECOND
        )
        with ExitStack() as running:
            caller = running.enter_context(CostlyCaller(server.url, costly)) if costly else None
            with traffic:
                time.sleep(_SECONDS)
        if not caller:
            return traffic.summary()
        return traffic.summary() | {
            "costly_replies": caller.statuses,
            "stopped_after_s": _seconds_until_idle(server),
        }


def _seconds_until_idle(server: CappedServer) -> float:
    """Gives the start of the first fifth of a second in which the server does next to nothing."""
    left = time.perf_counter()
    while True:
        started, before = time.perf_counter(), server.processor_seconds()
        time.sleep(0.2)
        if server.processor_seconds() - before <= 0.2 * _IDLE_CORES:
            return started - left


def pieces(folder: Path, costly: Costly) -> Figures:
    """Times the work between two checks, in this process and with nothing else running."""
    settings = Settings(data_dir=folder, database_url=None, artifacts_url=None, redis_url=None)
    kind, spec = next((kind, spec) for kind, spec in SERVING.items() if costly.route == f"/{spec.route}")
    store, model = open_store(settings), KINDS[kind].default_model
    with closing(store.database):
        runtime = Registry(store, settings).fetch(model, None).runtime
    use_threads(max(THREADS // BATCHES_AT_ONCE, 1))
    queries = [spec.request(**fields).query(LIMITS) for fields in json.loads(costly.body(0))]
    batches = list(
        batches_of([Work(model, runtime, one, runtime.batch_share(one), False) for one in queries])
    )
    moments: list[float] = []

    def check() -> None:
        moments.append(time.perf_counter())
        if moments[-1] > moments[0] + _PIECE_SECONDS:
            raise CallerGone

    for some in (batches[:1], batches[1:]):  # the first only warms up
        moments.clear()
        with suppress(CallerGone):
            for batch in some:
                check()
                runtime.predict([work.query for work in batch], check)
            check()
    times = [1000 * (later - earlier) for earlier, later in pairwise(moments)]
    return {"pieces": len(times), "p50_ms": float(np.median(times)), "max_ms": max(times)}


def memory(folder: Path, loads: Workloads, costly: dict[str, Costly], minutes: int) -> Figures:
    """Every costly caller at once. Gives the highest resident memory of each minute."""
    with CappedServer(folder) as server:
        _warm_up(server, loads)
        start, peaks = server.resident_mib(), []
        with ExitStack() as running:
            callers = {
                name: running.enter_context(CostlyCaller(server.url, one)) for name, one in costly.items()
            }
            for _ in range(minutes):
                server.peak_mib = 0
                time.sleep(60)
                peaks.append(round(server.peak_mib))
        replies = {name: caller.statuses for name, caller in callers.items()}
        return {
            "threads": THREADS,
            "start_mib": round(start),
            "peak_mib_by_minute": peaks,
            "replies": replies,
        }
