"""Two servers and two learners on PostgreSQL, Redis and S3, and the ways in which they can be hurt."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import httpx

from benchmarks.fleet_workloads import CLASSIFIER, GENERATOR, READER, Workload
from benchmarks.services import running_pgbouncer, running_postgres, running_redis, running_s3
from benchmarks.traffic import Traffic
from everlearn.core.settings import Settings
from memory_store import schema
from memory_store.store import open_database, open_store
from service.local_server import LocalServer

_POOLED_CONNECTIONS = 5  # fewer than the processes hold, so that they must share


@dataclass(frozen=True)
class Setup:
    """A fleet's models, and its settings besides the defaults."""

    workloads: Sequence[Workload]
    requests_per_second: float  # to each server, for each model
    settings: dict[str, str]


SETUPS = {
    "sclstm": Setup([GENERATOR], 20, {"generator_backbone": "sclstm", "lease_seconds": "3"}),
    "defaults": Setup([GENERATOR, CLASSIFIER, READER], 2, {}),
}


def until(condition: Callable[[], Any], seconds: float = 600, pause: float = 0.05) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the fleet did not recover")
        time.sleep(pause)
    return result


class Fleet(ExitStack):
    def __init__(self, folder: Path, setup: Setup, is_pooled: bool) -> None:
        super().__init__()
        self._setup, self._is_pooled = setup, is_pooled
        self._folder = folder
        self.requests: Counter[str] = Counter()
        self.servers: dict[int, LocalServer] = {}
        self._traffic: dict[int, list[Traffic]] = {}
        self._learners: dict[int, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as started:
            self.postgres, self.redis = (
                started.enter_context(running_postgres()),
                started.enter_context(running_redis()),
            )
            self.s3 = started.enter_context(running_s3())
            url = self.postgres.create_database("fleet")
            if self._is_pooled:
                self.pooler = started.enter_context(running_pgbouncer(self.postgres, _POOLED_CONNECTIONS))
                url = self.pooler.in_front_of(url)
            stores = {"database_url": url, "redis_url": self.redis.url, "artifacts_url": "s3://fleet"}
            given: dict[str, Any] = self.s3.settings | stores | self._setup.settings
            self._lease_seconds = Settings(**given).lease_seconds
            self._environment = {f"EVERLEARN_{name.upper()}": value for name, value in given.items()}
            schema.migrate(database := open_database(Settings(**given)))
            database.close()
            self.store = open_store(Settings(**given))
            started.callback(self.store.database.close)
            started.callback(self._stop_processes)
            for number in (0, 1):
                self._start_learner(number)
            for number in (0, 1):
                self._start_server(number)
            self.push(started.pop_all())
        return self

    def send(self, path: str, body: Any, server: int, **headers: str) -> Any:
        """Tries again, as a client should, until the write is acknowledged."""

        def attempt() -> Any:
            with suppress(httpx.TransportError):
                response = self.servers[server].http.post(path, json=body, headers=headers)
                return response.status_code != 503 and response.raise_for_status().json()
            return None

        return until(attempt)

    def start_traffic(self, number: int) -> None:
        rate = self._setup.requests_per_second
        self._traffic[number] = [
            Traffic(
                self.servers[number].url + work.path,
                [asked for asked, _ in work.traffic],
                work.is_right,
                rate,
            ).__enter__()
            for work in self._setup.workloads
        ]

    def kill_server(self, task_id: int) -> None:
        self._stop_traffic(1)
        self.servers[1].process.kill()
        self.servers.pop(1).__exit__()
        self._start_server(1)
        self.start_traffic(1)

    def kill_learner(self, task_id: int) -> None:
        number = self._holder(task_id)
        self._learners[number].kill()
        self._learners[number].wait()
        self._start_learner(number)

    def pause_learner(self, task_id: int) -> None:
        learner = self._learners[self._holder(task_id)]
        learner.send_signal(signal.SIGSTOP)
        time.sleep(self._lease_seconds + 1.5)
        learner.send_signal(signal.SIGCONT)

    def wipe_redis(self, task_id: int) -> None:
        self.redis.stop()
        self.redis.start()

    def restart_postgres(self, task_id: int) -> None:
        self.postgres.stop("immediate")
        self.postgres.start()

    def restart_pgbouncer(self, task_id: int) -> None:
        self.pooler.stop()
        self.pooler.start()

    def cut_s3(self, task_id: int) -> None:
        self.s3.stop()
        time.sleep(2)
        self.s3.start()

    def _holder(self, task_id: int) -> int:
        def has_started(number: int) -> bool:
            return bool(re.search(rf"task {task_id}: started", self._log_of(number).read_text()))

        return int(until(lambda: list(filter(has_started, self._learners)))[0])

    def _log_of(self, learner: int) -> Path:
        return self._folder / f"learner-{learner}.log"

    def _start_learner(self, number: int) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("EVERLEARN_")}
        with self._log_of(number).open("a") as log:
            self._learners[number] = subprocess.Popen(
                [sys.executable, "-P", "-m", "learner"],
                env=inherited | self._environment,
                stdout=log,
                stderr=log,
            )

    def _start_server(self, number: int) -> None:
        self.servers[number] = LocalServer(
            self._folder / f"server-{number}", ["--no-learner"], self._environment
        )

    def _stop_traffic(self, number: int) -> None:
        for traffic in self._traffic.pop(number):
            traffic.__exit__()
            self.requests.update(requests=len(traffic.seconds), failed=traffic.failed)

    def _stop_processes(self) -> None:
        for number in list(self._traffic):
            self._stop_traffic(number)
        for learner in self._learners.values():
            learner.kill()
            learner.wait()
        for server in self.servers.values():
            server.__exit__()
