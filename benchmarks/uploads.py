"""What an upload costs as it grows, and what it does to inference meanwhile. The rows are made up."""

import argparse
import csv
import json
import os
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from benchmarks.running import print_table, write_result
from benchmarks.traffic import Traffic
from service.local_server import LocalServer

SIZES = (10_000, 100_000, 1_000_000)
FORMS = ("csv", "json")
QUIET_SECONDS = 5
_ACTS = [{"act": f"inform(name=Inn {n}; stars={n % 5})"} for n in range(100)]


def made_up_rows(count: int) -> Iterator[dict[str, str]]:
    chance = random.Random(0)
    words = ["".join(chance.choices("aeioubcdfglmnprst", k=chance.randint(2, 9))) for _ in range(5_000)]
    for number in range(count):
        yield {"text": f"{' '.join(chance.choices(words, k=12))} {number}", "label": f"topic_{number % 150}"}


def write_upload(path: Path, form: str, count: int) -> None:
    with path.open("w", newline="") as file:
        if form == "csv":
            writer = csv.DictWriter(file, ["text", "label"])
            writer.writeheader()
            writer.writerows(made_up_rows(count))
        else:
            file.write('{"name": "large", "examples": [')
            file.writelines("," * (at > 0) + json.dumps(row) for at, row in enumerate(made_up_rows(count)))
            file.write("]}")


class PeakMemory:
    """Adds up the high-water marks of a process and of its children, in MiB."""

    def __init__(self, process_id: int) -> None:
        self._folder = Path(f"/proc/{process_id}")
        self._peaks: dict[str, float] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        (self._folder / "clear_refs").write_text("5")  # starts the mark afresh
        self.before = _high_water_mib(self._folder)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self.server, self.children = _high_water_mib(self._folder), sum(self._peaks.values())

    def _watch(self) -> None:
        while not self._stop.wait(0.1):
            for listing in self._folder.glob("task/*/children"):
                with suppress(OSError):  # the thread or the child has ended
                    for child in listing.read_text().split():
                        self._peaks[child] = _high_water_mib(Path(f"/proc/{child}")) or self._peaks.get(
                            child, 0
                        )


def _high_water_mib(process: Path) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def cpu_seconds(process_id: int) -> float:
    """Its own, and those of its children that have ended."""
    ticks = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def generating(server: LocalServer) -> Traffic:
    return Traffic(f"{server.url}/generate", _ACTS, lambda _, reply: "Inn" in reply["text"], per_second=50)


def teaching(server: LocalServer) -> Traffic:
    rows = [
        {"examples": [{"act": f"inform(room={n})", "text": f"Room {n}."}], "model": "taught"}
        for n in range(9)
    ]
    return Traffic(f"{server.url}/memory", rows, lambda _, reply: len(reply["ids"]) == 1, per_second=2)


def send(server: LocalServer, path: Path, form: str) -> dict[str, Any]:
    with path.open("rb") as file:
        body: Any = {"files": {"file": ("large.csv", file)}} if form == "csv" else {"content": file}
        task: dict[str, Any] = server.http.post("/tasks", **body).raise_for_status().json()
    return task


def measure(form: str, count: int) -> dict[str, Any]:
    with TemporaryDirectory() as folder, LocalServer(Path(folder), ["--no-learner"]) as server:
        path, process_id = Path(folder) / "upload", server.process.pid
        write_upload(path, form, count)
        server.post("/generate", _ACTS)
        server.post("/memory", {"examples": [{"act": "bye", "text": "Bye."}], "model": "taught"})
        cpu_before = cpu_seconds(process_id)
        with generating(server) as quiet, teaching(server):
            time.sleep(QUIET_SECONDS)
        traffic_cpu_share = (cpu_seconds(process_id) - cpu_before) / QUIET_SECONDS

        with PeakMemory(process_id) as memory, generating(server) as during, teaching(server) as writes:
            cpu_before, started = cpu_seconds(process_id), time.perf_counter()
            task = send(server, path, form)
            seconds, cpu = time.perf_counter() - started, cpu_seconds(process_id) - cpu_before
        if task["rows"]["accepted"] != count:
            raise RuntimeError(f"of {count} rows, {task['rows']} were stored")
        return {
            "form": form,
            "rows": count,
            "file_mib": path.stat().st_size / 2**20,
            "seconds_until_202": seconds,
            "cpu_seconds": cpu - traffic_cpu_share * seconds,
            "server_mib_before": memory.before,
            "server_peak_mib": memory.server,
            "children_peak_mib": memory.children,
            "generate_quiet": quiet.summary(),
            "generate_during": during.summary(),
            "memory_writes": {"failed": writes.failed, "max_ms": 1000 * max(writes.seconds)},
        }


def _cells(run: dict[str, Any]) -> list[str]:
    return [
        f"{run['rows']:,}, {run['form']}, {run['file_mib']:.0f} MiB",
        f"{run['seconds_until_202']:.1f}",
        f"{run['cpu_seconds']:.1f}",
        f"{run['server_mib_before']:.0f} → {run['server_peak_mib']:.0f} + {run['children_peak_mib']:.0f}",
        *(
            " / ".join(f"{run[side][figure]:.1f}" for figure in ("p50_ms", "p99_ms", "max_ms"))
            for side in ("generate_quiet", "generate_during")
        ),
        f"{run['memory_writes']['max_ms']:.0f}",
        str(run["generate_during"]["failed"] + run["memory_writes"]["failed"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES)
    parser.add_argument("--forms", choices=FORMS, nargs="+", default=FORMS, help="a CSV file, or a JSON body")
    arguments = parser.parse_args()
    load = os.getloadavg()[0]
    runs = [measure(form, count) for form in arguments.forms for count in arguments.rows]
    write_result("uploads", {"load_average_before": load, "runs": runs})
    titles = ["Rows", "Until 202, s", "CPU, s", "Server → its peak + children, MiB"]
    titles += ["Quiet p50 / p99 / max, ms", "During", "Slowest `/memory` write, ms", "Failed requests"]
    print_table(titles, [_cells(run) for run in runs])


if __name__ == "__main__":
    main()
