"""Teaches a server each kind in each of its ways, and asks it something of each."""

import time
from typing import Any, NamedTuple, Protocol

from benchmarks.gpu import data
from benchmarks.gpu.data import Row

_FIELDS = {"/classify": ("text",), "/answer": ("question", "context"), "/generate": ("act",)}
_ANSWERS = {"/classify": "label", "/answer": "answer", "/generate": "text"}
_ONCE = {"epochs": 1}


class Server(Protocol):
    def post(self, path: str, body: Any = None) -> Any: ...

    def wait(self, task: dict[str, Any]) -> dict[str, Any]: ...


class Upload(NamedTuple):
    model: str
    name: str
    examples: list[Row]
    options: dict[str, Any]


class Agreement(NamedTuple):
    replies: int
    same: int
    largest_gap: float  # between the figures of the same answer


def uploads(acts: int, rows: int) -> list[Upload]:
    """A model's second task replays, protects or refits what its first one taught."""
    few, sentences = min(rows, 24), range(1, 4)
    steps = {"adaptation_steps": 2}  # `full` is compared on the CPU too, where it is slow
    return [
        Upload("generator", "acts", data.acts(acts, sentences), {} if acts > 100 else _ONCE),
        Upload("generator", "more acts", data.acts(few, sentences, 1), _ONCE),
        Upload("classifier", "intents", data.texts(rows, range(min(rows // 20, 70))), {}),
        Upload("classifier", "more intents", data.texts(few, range(70, 72)), {}),
        Upload("reader", "questions", data.questions(min(rows, 300)), {}),
        Upload("tuned", "tuned", data.without_entities(data.texts(320, range(2))), {"tune_below": 101}),
        Upload("mbpa", "mbpa", data.without_entities(data.texts(few, range(2))), {"method": "mbpa"} | steps),
        Upload("mbpa-reader", "mbpa reader", data.questions(few // 3), {"method": "mbpa"} | steps),
        *(
            Upload(name, f"{name} {seed}", data.acts(few, sentences, seed), {"backbone": name} | _ONCE)
            for name in ("sclstm", "scvae")
            for seed in range(2)
        ),
    ]


def teach(server: Server, upload: Upload) -> float:
    """Gives the seconds until it is live. The gate may stop a random network, so it is overruled."""
    started = time.perf_counter()
    task = server.wait(server.post("/tasks", upload._asdict()))
    if task["status"] == "rejected":
        server.post(f"/models/{upload.model}/versions/{task['version']}/promote", {"force": True})
    elif task["status"] != "published":
        raise RuntimeError(f"{upload.name} is {task['status']}: {task['error']}")
    return time.perf_counter() - started


def requests(route: str, count: int, **fields: Any) -> list[Row]:
    """None was taught, and no act has a taught shape."""
    rows = {
        "/classify": lambda: data.texts(count, range(2), 9),
        "/answer": lambda: data.questions(count, 9),
        "/generate": lambda: data.acts(count, range(4, 7), 9),
    }[route]()
    return [{name: row[name] for name in _FIELDS[route]} | fields for row in rows]


def ask(server: Server, count: int) -> dict[str, list[tuple[str, float]]]:
    """Gives the answers, each with a figure. A label's score is often 1, so its familiarity stands in."""
    asked = {
        "/classify": ("/classify", count, {}),
        "/classify, unadapted": ("/classify", count, {"adaptation": "none"}),
        "/classify, tuned": ("/classify", count, {"model": "tuned"}),
        "/classify, full": ("/classify", 1, {"model": "mbpa", "adaptation": "full"}),
        "/answer": ("/answer", count, {}),
        "/answer, full": ("/answer", 1, {"model": "mbpa-reader", "adaptation": "full"}),
        **{f"/generate, {one}": ("/generate", 2, {"model": one}) for one in ("generator", "sclstm", "scvae")},
    }
    return {
        name: [
            (reply[_ANSWERS[route]], reply.get("familiarity", reply.get("score", 0.0)))
            for reply in server.post(route, requests(route, number, **fields))
        ]
        for name, (route, number, fields) in asked.items()
    }


def agreement(ones: list[tuple[str, float]], others: list[tuple[str, float]]) -> Agreement:
    gaps = [abs(one[1] - other[1]) for one, other in zip(ones, others, strict=True) if one[0] == other[0]]
    return Agreement(len(ones), len(gaps), max(gaps, default=0.0))
