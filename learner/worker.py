"""The learner's loop: claim a task, train, publish, and go on to the next even if it failed."""

import logging
import time
from contextlib import suppress

from everlearn.core.errors import EverlearnError, Outage
from everlearn.core.settings import Settings
from everlearn.nn.device import set_up
from learner import pipeline
from learner.heartbeat import Heartbeat, LeaseLost
from memory_store import queue
from memory_store.pruning import prune_old
from memory_store.store import Store
from memory_store.sweeping import sweep_folder

log = logging.getLogger(__name__)

_OUTAGE_SECONDS = 0.5


class Worker:
    """Runs the queue's tasks, one at a time."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._device = set_up(settings)
        self._lease: queue.Lease | None = None

    def run_forever(self) -> None:
        log.info("waiting for tasks, to train on %s", self._device)
        while True:
            try:
                if not self.run_next():
                    self._store.signals.wait_for_task()
            except Outage as error:
                log.warning("%s", error)
                self._wait_out()

    def _wait_out(self) -> None:
        """Waits for an outage to end, and queues the task again. That does not count as one of its tries."""
        while True:
            time.sleep(_OUTAGE_SECONDS)
            with suppress(Outage):
                self.hand_back()
                return

    def run_next(self) -> bool:
        """Runs the next task. False if none was waiting."""
        self._lease = lease = queue.claim(self._store.database, self._settings.lease_seconds)
        if lease is None:
            return False
        log.info("task %d: started", lease.task.id)
        try:
            self._run(lease)
        except LeaseLost:
            log.info("task %d: cancelled, or taken by another learner", lease.task.id)
        except Outage:
            raise
        except EverlearnError as error:
            log.warning("task %d: failed; its `error` field says why", lease.task.id)
            self._store.database.apply(queue.fail, lease, str(error))
        except Exception as error:
            log.exception("task %d: failed", lease.task.id)
            reason = f"the learner met {type(error).__name__}; its log has the details"
            self._store.database.apply(queue.fail, lease, reason)
        sweep_folder(self._store, lease.task.model_id)
        return True

    def hand_back(self) -> None:
        """Queues the task in hand again, so that the next learner need not wait for its lease to end."""
        if lease := self._lease:  # read once, since another thread may be calling
            self._store.database.apply(queue.release, lease)

    def _run(self, lease: queue.Lease) -> None:
        with Heartbeat(self._store.database, lease) as heartbeat:
            keep = self._settings.keep_versions - 1  # the task makes one more
            self._store.database.apply(prune_old, lease.task.model_id, keep)
            sweep_folder(self._store, lease.task.model_id, lease.token)
            candidate = pipeline.train(
                self._store, lease.task, self._settings, self._device, heartbeat.on_progress
            )
            # Publishing may wait for a large upload's lock, and the lease must last until then.
            version = self._publish(lease, candidate)
        if version is None:
            log.info("task %d: not published, since it or its model changed meanwhile", lease.task.id)
        else:
            log.info("task %d: made version %d", lease.task.id, version)

    def _publish(self, lease: queue.Lease, candidate: queue.Candidate) -> int | None:
        """Waits out a full disk or a lost database, so that no training is thrown away."""
        has_warned = False
        while True:
            try:
                return self._store.change(queue.publish, lease, candidate)
            except Outage as error:
                if not has_warned:
                    log.warning("task %d: waits to be published: %s", lease.task.id, error)
                has_warned = True
                time.sleep(_OUTAGE_SECONDS)
