"""Two servers and two learners on PostgreSQL, Redis and S3, and the ways in which they can be hurt."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import httpx

from benchmarks.services import running_postgres, running_redis, running_s3
from benchmarks.traffic import Traffic
from everlearn.core.settings import Settings
from memory_store import schema
from memory_store.store import open_database, open_store
from service.local_server import LocalServer

LEASE_SECONDS = 3.0
_ACTS = [{"act": f"inform(colour=shade {number})"} for number in range(50)]
_REQUESTS_PER_SECOND = 20  # to each server


def until(condition: Callable[[], Any], seconds: float = 120) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the fleet did not recover")
        time.sleep(0.02)
    return result


class Fleet(ExitStack):
    def __init__(self, folder: Path, backbone: str) -> None:
        super().__init__()
        self._backbone = backbone
        self._folder = folder
        self.requests: Counter[str] = Counter()
        self.servers: dict[int, LocalServer] = {}
        self._traffic: dict[int, Traffic] = {}
        self._learners: dict[int, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as started:
            self.postgres, self.redis = (
                started.enter_context(running_postgres()),
                started.enter_context(running_redis()),
            )
            self.s3 = started.enter_context(running_s3())
            given: dict[str, Any] = self.s3.settings | {
                "database_url": self.postgres.create_database("fleet"),
                "redis_url": self.redis.url,
                "artifacts_url": "s3://fleet",
                "generator_backbone": self._backbone,
                "lease_seconds": str(LEASE_SECONDS),
            }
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

    def kill_server(self, task_id: int) -> None:
        self._stop_traffic(1)
        self.servers[1].process.kill()
        self.servers.pop(1).__exit__()
        self._start_server(1)

    def kill_learner(self, task_id: int) -> None:
        number = self._holder(task_id)
        self._learners[number].kill()
        self._learners[number].wait()
        self._start_learner(number)

    def pause_learner(self, task_id: int) -> None:
        learner = self._learners[self._holder(task_id)]
        learner.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1.5)
        learner.send_signal(signal.SIGCONT)

    def wipe_redis(self, task_id: int) -> None:
        self.redis.stop()
        self.redis.start()

    def restart_postgres(self, task_id: int) -> None:
        self.postgres.stop("immediate")
        self.postgres.start()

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
        server = self.servers[number] = LocalServer(
            self._folder / f"server-{number}", ["--no-learner"], self._environment
        )
        traffic = Traffic(f"{server.url}/generate", _ACTS, _says_the_colour, _REQUESTS_PER_SECOND)
        self._traffic[number] = traffic.__enter__()

    def _stop_traffic(self, number: int) -> None:
        traffic = self._traffic.pop(number)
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


def _says_the_colour(request: dict[str, Any], reply: dict[str, Any]) -> bool:
    return bool(request["act"].removeprefix("inform(colour=").removesuffix(")") in reply["text"])
