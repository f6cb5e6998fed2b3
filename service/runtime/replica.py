"""This server among the others. A deletion is answered only once all of them have caught up with it."""

import logging
import socket
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress

from everlearn.core.errors import Outage, Unavailable, safe_message
from memory_store import replicas
from memory_store.store import Store

log = logging.getLogger(__name__)

_CATCH_UP_SECONDS = 15  # beyond the lease, which is how long a dead server is waited for
_POLL_SECONDS = 0.02


class Replica:
    """Keeps this server listed in SQL under a lease, and answers the others' requests to catch up."""

    def __init__(self, steps: Sequence[Callable[[], None]], store: Store, lease_seconds: float) -> None:
        """Each of `steps` brings one of this server's copies up to date with SQL."""
        self._name = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
        self._steps = steps
        self._store = store
        self._lease_seconds = lease_seconds
        self._woken = threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def start(self, stop: threading.Event) -> threading.Thread:
        """Lists this server. The thread that it gives ends once the server is off the list again."""
        self._renew()
        threading.Thread(target=self._answer, args=(stop,), name="answering", daemon=True).start()
        # On another thread, or a long catch-up would make this server seem dead.
        renewing = threading.Thread(target=self._keep_listed, args=(stop,), name="replica", daemon=True)
        renewing.start()
        return renewing

    def catch_up_everywhere(self) -> None:
        """Returns once no running server answers from anything that SQL no longer has."""
        self._catch_up()
        requests = self._store.database.apply(replicas.ask_others, self._name)
        if not requests:
            return
        self._store.signals.model_changed()
        deadline = time.monotonic() + self._lease_seconds + _CATCH_UP_SECONDS
        while True:
            time.sleep(_POLL_SECONDS)
            with self._store.database.read() as connection:
                behind = replicas.behind(connection, requests)
            if not behind:
                return
            if time.monotonic() > deadline:
                raise Unavailable(f"these servers may still answer from it: {', '.join(behind)}")

    def _catch_up(self) -> None:
        for step in self._steps:
            step()

    def _renew(self) -> None:
        with suppress(Outage):  # the watcher logs it
            self._store.database.apply(replicas.renew, self._name, self._lease_seconds)

    def _keep_listed(self, stop: threading.Event) -> None:
        while not stop.wait(self._lease_seconds / 3):
            self._renew()
        with suppress(Outage):
            self._store.database.apply(replicas.leave, self._name)

    def _answer(self, stop: threading.Event) -> None:
        database, is_failing = self._store.database, False
        while not stop.is_set():
            try:
                with database.read() as connection:
                    number = replicas.open_request(connection, self._name)
                if number:
                    self._catch_up()
                    database.apply(replicas.answer, self._name, number)
                is_failing = False
            except Exception as error:
                if not is_failing and not isinstance(error, Outage):
                    log.warning("can't catch up for another server: %s", safe_message(error))
                is_failing = True
            self._woken.wait(self._store.signals.poll_seconds)
            self._woken.clear()
