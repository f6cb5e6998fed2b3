"""Writes uncertain requests to the review queue on a thread of its own, so that no reply waits for SQL."""

import logging
import threading
import time
from collections import defaultdict, deque
from dataclasses import replace
from typing import Any

from pydantic import Field

from everlearn.core.errors import EverlearnError
from everlearn.core.masking import masked
from everlearn.core.wire.base import Reply
from everlearn.core.wire.inference import InferenceReply
from memory_store import review
from memory_store.database import Database
from memory_store.records import UncertainRequest
from service.runtime.base import InferenceRequest

log = logging.getLogger(__name__)

_MAX_UNWRITTEN = 2_000
_PAUSE_SECONDS = 0.25  # between writes, so that a flood of requests is a few transactions a second
_LAST_WRITE_SECONDS = 5


class ForReview(Reply):
    """A part of a reply that carries the request's entry for the review queue."""

    review_entry: Any = Field(exclude=True)


class ReviewWriter:
    def __init__(self, database: Database, size: int) -> None:
        self._database = database
        self._size = size
        self._unwritten: deque[tuple[UncertainRequest, float]] = deque(maxlen=_MAX_UNWRITTEN)
        self._writing = threading.Lock()
        self._offered = threading.Event()
        self._stopped = threading.Event()
        self._is_failing = False
        self._thread = threading.Thread(target=self._run, name="review", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._offered.set()
        self._thread.join(_LAST_WRITE_SECONDS)

    def offer(self, request: InferenceRequest, reply: InferenceReply) -> None:
        """Queues the request if its reply was uncertain. While SQL is slow, the oldest are lost."""
        # A request that names a version is an operator's test.
        if isinstance(reply, ForReview) and request.version is None:
            self._unwritten.append((reply.review_entry, time.monotonic()))
            self._offered.set()

    def flush(self) -> None:
        """Returns once all that was offered is written, or lost."""
        with self._writing:
            self._write()

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._offered.wait()
            self._offered.clear()
            self.flush()
            self._stopped.wait(_PAUSE_SECONDS)
        self.flush()

    def _write(self) -> None:
        """Writes what is queued, and drops what fails."""
        by_model = defaultdict(list)
        for _ in range(len(self._unwritten)):
            entry, replied_at = self._unwritten.popleft()
            by_model[entry.model_id].append((_masked(entry), replied_at))
        for model_id, asked in by_model.items():
            try:
                self._database.apply(review.keep, model_id, asked, self._size)
            except Exception as error:
                if not self._is_failing:
                    is_bug = not isinstance(error, EverlearnError)
                    log.warning("can't keep requests for review: %s", type(error).__name__, exc_info=is_bug)
                self._is_failing = True
            else:
                self._is_failing = False


def _masked(request: UncertainRequest) -> UncertainRequest:
    """Masks the text. Its key goes too, since guesses at what was masked could be checked against it."""
    text = masked(request.text)
    return (
        request
        if text == request.text
        else replace(request, text=text, key=bytes(len(request.key)), distance=0)
    )
