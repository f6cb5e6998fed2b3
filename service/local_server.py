"""Starts `everlearn serve` on a free port, for the demo, the benchmarks and the tests."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import httpx

EVERLEARN = shutil.which("everlearn", path=Path(sys.executable).parent) or "everlearn"


class LocalServer:
    """A server in a child process. Its `http` never retries, so that tests and benchmarks see each fault."""

    def __init__(
        self, data_dir: Path, flags: Sequence[str] = (), settings: Mapping[str, str] | None = None
    ) -> None:
        data_dir.mkdir(parents=True, exist_ok=True)
        self.log = data_dir / "server.log"
        # The caller's own settings could point at a real installation.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("EVERLEARN_") or name == "EVERLEARN_DEVICE"
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [EVERLEARN, "serve", "--port", "0", "--data-dir", str(data_dir), *flags],
                env=inherited | dict(settings or {}),
                stdout=log,
                stderr=log,
            )
        try:
            self.url = self.wait_for_log(r"listening on (http://[\w.]+:\d+)")[0]
            self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)
            while self.http.get("/readyz").is_error:
                time.sleep(0.05)
        except BaseException:
            self.process.kill()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        self.process.terminate()
        self.process.wait()

    def wait_for_log(self, pattern: str, count: int = 1, seconds: float = 120) -> list[str]:
        deadline = time.monotonic() + seconds
        while len(found := re.findall(pattern, self.log.read_text())) < count:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server never logged {pattern!r}:\n{self.log.read_text()}")
            time.sleep(0.05)
        return found

    def post(self, path: str, body: Any = None) -> Any:
        response = self.http.post(path, json=body)
        if response.is_error:
            raise RuntimeError(f"POST {path} answered {response.status_code}: {response.text}")
        return response.json()

    def wait(self, task: dict[str, Any]) -> dict[str, Any]:
        """Gives the task once it has ended."""
        self.http.get(f"/tasks/{task['id']}/events").raise_for_status()
        ended: dict[str, Any] = self.http.get(f"/tasks/{task['id']}").json()
        return ended

    def learn(self, name: str, examples: Sequence[Any], **fields: Any) -> dict[str, Any]:
        task = self.wait(self.post("/tasks", {"name": name, "examples": examples, **fields}))
        if task["status"] != "published":
            raise RuntimeError(f"task {name!r} is {task['status']}: {task['error']}\n{self.log.read_text()}")
        return task
