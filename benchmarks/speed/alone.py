"""The figures that compare Everlearn with itself."""

from pathlib import Path
from statistics import median

from benchmarks.speed.load import back_to_back
from benchmarks.speed.side_by_side import Figures
from benchmarks.speed.workloads import Workloads, shape
from service.local_server import LocalServer

_TURNS = 10


def known_shapes(installation: Path, loads: Workloads) -> Figures:
    """The two routes take turns, so that both meet the same noise."""
    acts, times = loads.test_acts[:200], {"/healthz": list[float](), "/generate": list[float]()}
    with LocalServer(installation, ["--no-learner"]) as server:
        server.post("/generate", acts)
        for turn in range(_TURNS):
            fresh = [{"act": [_with_new_value(item, turn) for item in one["act"]]} for one in acts]
            for route, bodies in (("/healthz", [None] * len(acts)), ("/generate", fresh)):
                times[route] += [one.seconds for one in back_to_back(server.url + route, bodies, 1)]
    shapes = list(map(shape, loads.test_acts))
    return {
        "p50_ms": {route: 1000 * median(seconds) for route, seconds in times.items()},
        "repeated_shapes_in_test_acts": 1 - len(set(shapes)) / len(shapes),
    }


def adaptation_modes(installation: Path, loads: Workloads) -> Figures:
    def p50_ms(name: str, mode: str, count: int) -> float:
        bodies = [request | {"adaptation": mode} for request in loads.requests(name)[:count]]
        return 1000 * median(one.seconds for one in back_to_back(f"{server.url}/{name}", bodies, 1))

    with LocalServer(installation, ["--no-learner"]) as server:
        return {
            "classify": {
                mode: p50_ms("classify", mode, 2 if mode == "full" else 300)
                for mode in ("none", "head", "full")
            },
            "answer": {mode: p50_ms("answer", mode, 40) for mode in ("none", "head")},
        }


def _with_new_value(item: dict[str, str], turn: int) -> dict[str, str]:
    is_quoted = shape({"act": [item]})[0].placeholder
    return item | {"value": f"{item['value']}{turn}"} if is_quoted else item
