"""Counts live replies for `/metrics` at once, and for SQL on a thread of its own."""

import logging
import threading
from collections import Counter, defaultdict

from everlearn.core.errors import EverlearnError
from everlearn.core.wire.inference import InferenceReply
from memory_store.database import Database, now
from memory_store.traffic import LABEL_CHARS, SCORE_BINS, Series, add_counts, hour_of
from service import metrics
from service.runtime.base import InferenceRequest
from service.runtime.kinds import SERVING
from service.runtime.periodic import PeriodicWrite
from service.runtime.registry import Registry

log = logging.getLogger(__name__)

_Key = tuple[int, int, str, str | None, int | None]  # the model's id, version, outcome, label and score's bin

_MAX_UNWRITTEN = 50_000
_PAUSE_SECONDS = 2.0


class TrafficCounter(PeriodicWrite):
    """Counts what each reply that reaches its caller said, and keeps nothing of its request."""

    def __init__(self, database: Database, registry: Registry, low_score_below: float) -> None:
        super().__init__("traffic", self.flush, _PAUSE_SECONDS)
        self._database = database
        self._registry = registry
        self._low_score_below = low_score_below
        self._counts = Counter[_Key]()
        self._unwritten = defaultdict[int, Counter[Series]](Counter)  # by model, what SQL has yet to take
        self._counting = threading.Lock()
        self._writing = threading.Lock()
        self._is_failing = False

    def offer(self, request: InferenceRequest, reply: InferenceReply) -> None:
        """Counts the reply, unless the request names a version: that is a trial, and no customer's."""
        if request.version is not None:
            return
        outcome, label, score = SERVING[request.kind].traffic_of(reply)
        if score is not None and score < self._low_score_below:
            outcome = "low_score"
        label = label and label[:LABEL_CHARS]
        metrics.count_reply(reply.model, reply.version, outcome, label)
        loaded = self._registry.live(reply.model)
        if loaded and loaded.model_id:  # 0 is a default model that nothing has stored yet
            score_bin = None if score is None else min(int(score * SCORE_BINS), SCORE_BINS - 1)
            with self._counting:
                self._counts[loaded.model_id, reply.version, outcome, label, score_bin] += 1

    def flush(self) -> None:
        """Returns once all that was counted is in SQL. What can't be written waits for the next time."""
        with self._writing:
            self._gather()
            try:
                for model_id in list(self._unwritten):
                    self._database.apply(add_counts, model_id, self._unwritten[model_id])
                    del self._unwritten[model_id]
                self._is_failing = False
            except Exception as error:
                is_bug = not isinstance(error, EverlearnError)
                if not self._is_failing:
                    log.warning(
                        "can't store the counts of traffic: %s", type(error).__name__, exc_info=is_bug
                    )
                self._is_failing = True
                if is_bug or sum(map(len, self._unwritten.values())) > _MAX_UNWRITTEN:
                    self._unwritten.clear()

    def _gather(self) -> None:
        with self._counting:
            counts, self._counts = self._counts, Counter()
        hour = hour_of(now())
        for (model_id, version, outcome, label, score_bin), count in counts.items():
            own = self._unwritten[model_id]
            own[Series(hour, version, "outcome", outcome)] += count
            if label is not None:
                own[Series(hour, version, "label", label)] += count
            if score_bin is not None:
                own[Series(hour, version, "score", str(score_bin))] += count
