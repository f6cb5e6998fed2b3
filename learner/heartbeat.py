"""Keeps a task's lease alive from its own thread, and carries progress out and cancellation in."""

import logging
import threading
import time
from typing import Self

from everlearn.core.errors import Unavailable
from everlearn.core.reports import Progress
from memory_store import queue
from memory_store.database import Database

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_MAX_SILENCE_SECONDS = 1.0  # a cancelled task stops within about this long


class LeaseLost(Exception):
    """The task was cancelled, or another learner has taken it."""


class Heartbeat:
    """Renews a lease in the background, for as long as the `with` block lasts."""

    def __init__(self, database: Database, lease: queue.Lease) -> None:
        self._database = database
        self._lease = lease
        self._progress = lease.task.progress
        self._lost = False
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def on_progress(self, progress: Progress) -> None:
        """Notes the progress for the next renewal, or raises `LeaseLost` if the task must stop."""
        if self._lost:
            raise LeaseLost
        self._progress = progress

    def _beat(self) -> None:
        silence = min(_MAX_SILENCE_SECONDS, self._lease.seconds / 4)
        sent, sent_at = self._progress, time.monotonic()
        while not self._lost and not self._ended.wait(min(_TICK_SECONDS, silence)):
            if self._progress == sent and time.monotonic() - sent_at < silence:
                continue
            sent, sent_at = self._progress, time.monotonic()
            try:
                self._lost = not self._database.apply(queue.renew, self._lease, sent)
            except Unavailable as error:
                log.warning("can't renew the lease of task %d: %s", self._lease.task.id, error)
