"""What the benchmarks share: their options, their data, and result files that let a run resume."""

import argparse
import gzip
import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from benchmarks.records import RESULTS as RESULTS
from benchmarks.records import processor
from benchmarks.tables import markdown_table
from everlearn.core.settings import Settings
from everlearn.generation.networks.generator import Generator, load_generator
from memory_store.models import get_model
from memory_store.store import open_store
from memory_store.versions import find_version
from service.local_server import LocalServer


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--work", type=Path, default=Path(".benchmarks"), help="delete it to start afresh")
    return parser


def read_rows(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def ask(server: LocalServer, route: str, requests: Sequence[Any], at_once: int = 128) -> list[dict[str, Any]]:
    batches = (requests[start : start + at_once] for start in range(0, len(requests), at_once))
    return [reply for batch in batches for reply in server.post(route, batch)]


def learn_once(server: LocalServer, name: str, rows: Sequence[Any], **options: Any) -> dict[str, Any]:
    """The published task, and its `seconds` until live. A resumed run picks up the task it began."""
    started, upload = time.perf_counter(), {"name": name, "examples": rows, "options": options}
    task = server.wait(server.http.post("/tasks", json=upload, headers={"Idempotency-Key": name}).json())
    if task["status"] != "published":
        raise RuntimeError(f"{name} is {task['status']}: {task['error']}")
    return task | {"seconds": max(time.perf_counter() - started, task["report"]["seconds"])}


def live_files(folder: Path, name: str) -> dict[str, bytes]:
    store = open_store(Settings(data_dir=folder, database_url=None, artifacts_url=None, redis_url=None))
    with closing(store.database), store.database.read() as connection:
        model = get_model(connection, name)
        version = find_version(connection, model.id, model.live_version)
    assert version
    return store.artifacts.get(model.id, version.files)


def live_generator(folder: Path) -> Generator:
    """No route serves a network's unchecked output, so it is read from the version's stored weights."""
    generator = load_generator(live_files(folder, "generator"), torch.device("cpu"))
    generator.settle()
    return generator


class Steps:
    """Remembers each finished step's result in a folder, so that a run that is cut off can go on."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "steps.json"
        self._done = json.loads(self._path.read_text()) if self._path.exists() else {}

    def once(self, name: str, step: Callable[..., Any], *arguments: Any) -> Any:
        if name not in self._done:
            self._done[name] = step(*arguments)
            self._path.write_text(json.dumps(self._done))
            print(f"done: {name}", file=sys.stderr, flush=True)
        return self._done[name]


def write_result(name: str, result: dict[str, Any]) -> None:
    """Writes a result file that names this machine, even if `result` was read from an earlier file."""
    RESULTS.mkdir(exist_ok=True)
    figures = {key: value for key, value in result.items() if key != "machine"}
    text = json.dumps({"machine": machine(), **figures}, indent=1)
    text = re.sub(r"\d+\.\d{5,}(?=,?\n)", lambda number: f"{float(number[0]):.4f}", text)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(f"{name}: {text}")


def resident_mib(process_id: int) -> float:
    pages = Path(f"/proc/{process_id}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20


def machine() -> dict[str, Any]:
    return {
        "processor": processor(),
        "cores": os.cpu_count(),
        "vector_instructions": torch.backends.cpu.get_cpu_capability(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(markdown_table(titles, rows), end="\n\n")
