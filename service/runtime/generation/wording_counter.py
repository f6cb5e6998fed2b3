"""Counts served wordings in memory, and writes the counts on a thread of its own."""

import logging
import threading
from collections import defaultdict

from everlearn.core.errors import EverlearnError
from everlearn.core.wire.inference import InferenceReply
from everlearn.generation.served import ServedTemplate
from memory_store.database import Database
from memory_store.generation import add_counts
from service.runtime.base import InferenceRequest
from service.runtime.generation.runtime import TracedGeneration
from service.runtime.periodic import PeriodicWrite

log = logging.getLogger(__name__)

_Key = tuple[int, ServedTemplate, int]  # with the model's id before it, and the memory's revision after

_MAX_UNWRITTEN = 5_000
_MAX_CHARS = 8_000  # of a shape and its template
_PAUSE_SECONDS = 1.0


class WordingCounter(PeriodicWrite):
    """Counts the wording of each reply that reaches its caller."""

    def __init__(self, database: Database) -> None:
        super().__init__("wordings", self.flush, _PAUSE_SECONDS)
        self._database = database
        self._unwritten: dict[_Key, int] = {}
        self._counting = threading.Lock()
        self._writing = threading.Lock()
        self._is_failing = False

    def offer(self, request: InferenceRequest, reply: InferenceReply) -> None:
        """Counts the reply, unless the request names a version: that is a trial, and no customer's."""
        if type(reply) is TracedGeneration and request.version is None:
            model_id, served = reply.trace
            if model_id:  # 0 is the default model before any task or pin has made it
                self._add((model_id, served, reply.memory_revision), 1)

    def flush(self) -> None:
        """Returns once all that was counted is in SQL. What can't be written waits for the next time."""
        with self._writing:
            with self._counting:
                unwritten, self._unwritten = self._unwritten, {}
            by_model: dict[int, dict[tuple[ServedTemplate, int], int]] = defaultdict(dict)
            for (model_id, served, revision), count in unwritten.items():
                by_model[model_id][served, revision] = count
            for model_id, counts in by_model.items():
                self._write(model_id, counts)

    def _add(self, key: _Key, count: int) -> None:
        with self._counting:
            before = self._unwritten.get(key, 0)
            if before or (len(self._unwritten) < _MAX_UNWRITTEN and _chars(key[1]) <= _MAX_CHARS):
                self._unwritten[key] = before + count

    def _write(self, model_id: int, counts: dict[tuple[ServedTemplate, int], int]) -> None:
        try:
            self._database.apply(add_counts, model_id, counts)
        except Exception as error:
            is_bug = not isinstance(error, EverlearnError)
            if not self._is_failing:
                log.warning("can't store the counts of wordings: %s", type(error).__name__, exc_info=is_bug)
            self._is_failing = True
            for (served, revision), count in () if is_bug else counts.items():
                self._add((model_id, served, revision), count)
        else:
            self._is_failing = False


def _chars(served: ServedTemplate) -> int:
    return len(served.template) + sum(len(field) for part in served.shape for field in part)
