"""A learner process. `everlearn learner` and `everlearn serve` both start this."""

import contextlib
import os
import signal
import sys
import threading
from typing import TYPE_CHECKING

from everlearn.core.errors import EverlearnError
from everlearn.core.logs import configure_logging
from everlearn.core.settings import load_settings

if TYPE_CHECKING:
    from learner.worker import Worker

_HAND_BACK_SECONDS = 3.0


def main() -> None:
    stopping, workers = threading.Event(), list["Worker"]()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stopping.set())
    if "--child" in sys.argv:
        threading.Thread(target=_stop_with_parent, args=(stopping,), daemon=True).start()
    threading.Thread(target=_exit_when_stopping, args=(stopping, workers), daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)  # serving comes first
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or idle threads spin on the cores that serve

    # These take seconds to import, and the process must be able to stop meanwhile.
    import torch

    from learner.worker import Worker
    from memory_store.store import open_store

    torch.set_flush_denormal(True)  # gates decay toward 0, where denormal floats are very slow
    try:
        settings = load_settings()
        configure_logging(settings.log_format)
        workers.append(Worker(open_store(settings), settings))
    except EverlearnError as error:
        sys.exit(f"error: {error}")
    workers[0].run_forever()


def _stop_with_parent(stopping: threading.Event) -> None:
    """The server holds the other end of our input, and the system closes it however the server ends."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    stopping.set()


def _exit_when_stopping(stopping: threading.Event, workers: list["Worker"]) -> None:
    """Exits in mid-step, which is safe: nothing of a task counts until one transaction publishes it."""
    stopping.wait()
    threading.Timer(_HAND_BACK_SECONDS, os._exit, [0]).start()
    with contextlib.suppress(EverlearnError):
        for worker in workers:
            worker.hand_back()
    os._exit(0)


if __name__ == "__main__":
    main()
