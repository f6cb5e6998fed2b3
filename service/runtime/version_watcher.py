"""Keeps the registry up to date with SQL, on a signal and by polling. An outage changes nothing served."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from everlearn.core.errors import DatabaseUnavailable, EverlearnError, safe_message
from memory_store.signals import Signals
from service.runtime.registry import Registry
from service.runtime.replica import Replica

log = logging.getLogger(__name__)

_Step = Callable[[str], object]
_UNSETTLED_SECONDS = 0.25
_ALL_MODELS = ""  # no model has this name


class VersionWatcher:
    def __init__(self, registry: Registry, signals: Signals, replica: Replica) -> None:
        self.ready = False
        self.replica = replica
        self._registry = registry
        self._signals = signals
        # One for each model and step, so that a slow load holds up no other model and no deletion.
        self._threads: dict[tuple[str, _Step], threading.Thread] = {}
        self._errors: dict[str, Exception] = {}
        self._woken = threading.Event()

    def wake(self) -> None:
        self._woken.set()
        self.replica.wake()

    def run(self, stop: threading.Event) -> None:
        listed = self.replica.start(stop)  # before any load, so that no deletion passes this server by
        listen = partial(self._signals.listen, self.wake, stop)
        threading.Thread(target=listen, name="signals", daemon=True).start()
        while not stop.is_set():
            self._threads = {job: thread for job, thread in self._threads.items() if thread.is_alive()}
            with self._logging_errors(_ALL_MODELS):
                names = self._registry.out_of_date()
                for name in self._errors.copy().keys() - names - {_ALL_MODELS}:
                    self._errors.pop(name, None)
                for name in names:
                    self._start_on(name)
                if not self.ready:
                    self._join()
                    errors = (self._errors.get(name) for name in names)
                    is_cut_off = any(isinstance(error, DatabaseUnavailable) for error in errors)
                    self.ready = not is_cut_off and not self._registry.is_store_unusable()
            # Sooner while a load is under way, which may have begun before the last change.
            is_unsettled = self._threads or self._errors
            self._woken.wait(_UNSETTLED_SECONDS if is_unsettled else self._signals.poll_seconds)
            self._woken.clear()
        listed.join()
        self._join()

    def _start_on(self, name: str) -> None:
        is_loading = (name, self._registry.sync) in self._threads
        job: tuple[str, _Step] = (name, self._registry.catch_up if is_loading else self._registry.sync)
        if job not in self._threads:
            self._threads[job] = threading.Thread(target=self._take_step, args=job, name="sync")
            self._threads[job].start()

    def _take_step(self, name: str, step: _Step) -> None:
        with self._logging_errors(name):
            step(name)

    def _join(self) -> None:
        for thread in self._threads.values():
            thread.join()

    @contextmanager
    def _logging_errors(self, name: str) -> Iterator[None]:
        """Logs an error once, and not at every poll."""
        try:
            yield
        except Exception as error:
            if repr(self._errors.get(name)) != repr(error):
                subject = f"model {name!r}" if name else "the models"
                is_bug = not isinstance(error, EverlearnError)
                log.warning("can't follow %s: %s", subject, safe_message(error), exc_info=is_bug)
            self._errors[name] = error.with_traceback(None)
        else:
            self._errors.pop(name, None)
