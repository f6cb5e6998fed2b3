"""A server's upkeep, at its start and then each minute. Several servers may do it at once."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from everlearn.core.errors import EverlearnError, safe_message
from everlearn.core.settings import Settings
from memory_store import evaluations, review, review_undo, traffic
from memory_store.store import Store
from memory_store.sweeping import sweep_folders, sweep_uploads

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 60


def sweep(store: Store, settings: Settings) -> None:
    """Takes each step once. One that fails keeps no other back, and is tried again the next time."""
    steps: dict[str, Callable[[], object]] = {
        "unused files": partial(sweep_folders, store),
        "unfinished uploads": partial(sweep_uploads, store.database),
        "the review queue": partial(review.expire, store.database, settings.review_days),
        "old evaluations": partial(evaluations.expire, store.database, settings.evaluation_days),
        "old counts of traffic": partial(traffic.expire, store.database),
        "old review actions": partial(review_undo.expire, store.database),
        "SQLite's log": store.database.trim_log,
    }
    for name, step in steps.items():
        try:
            step()
        except Exception as error:
            is_bug = not isinstance(error, EverlearnError)
            log.warning("can't sweep %s: %s", name, safe_message(error), exc_info=is_bug)


def start_sweeping(store: Store, settings: Settings, stop: threading.Event) -> threading.Thread:
    def run() -> None:
        while not stop.is_set():
            sweep(store, settings)
            stop.wait(_PAUSE_SECONDS)

    thread = threading.Thread(target=run, name="sweeper", daemon=True)
    thread.start()
    return thread
