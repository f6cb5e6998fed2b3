"""Repeats a write on a thread of its own, so that no reply waits for SQL."""

import threading
from collections.abc import Callable

_LAST_WRITE_SECONDS = 5


class PeriodicWrite:
    """Calls `write` after each pause, and once more when it is stopped."""

    def __init__(self, name: str, write: Callable[[], None], pause_seconds: float) -> None:
        self._periodic_write = write
        self._pause_seconds = pause_seconds
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(_LAST_WRITE_SECONDS)

    def _run(self) -> None:
        while not self._stopped.wait(self._pause_seconds):
            self._periodic_write()
        self._periodic_write()
