"""A learner process. `everlearn learner` and `everlearn serve` both start this."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable

from everlearn.core.errors import EverlearnError
from everlearn.core.logs import configure_logging
from everlearn.core.settings import load_settings

_HAND_BACK_SECONDS = 3.0


def main() -> None:
    stopping = threading.Event()
    on_exit: list[Callable[[], None]] = []
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stopping.set())
    if "--child" in sys.argv:
        threading.Thread(target=_stop_with_parent, args=(stopping,), daemon=True).start()
    threading.Thread(target=_exit_when_stopping, args=(stopping, on_exit), daemon=True).start()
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
        worker = Worker(open_store(settings), settings)
    except EverlearnError as error:
        sys.exit(f"error: {error}")
    on_exit.append(worker.hand_back)
    worker.run_forever()


def _stop_with_parent(stopping: threading.Event) -> None:
    """Stops when our input closes. The server holds its other end, so it closes however the server ends."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    stopping.set()


def _exit_when_stopping(stopping: threading.Event, on_exit: list[Callable[[], None]]) -> None:
    """Exits in mid-step, which is safe: nothing of a task counts until one transaction publishes it."""
    stopping.wait()
    threading.Timer(_HAND_BACK_SECONDS, os._exit, [0]).start()
    with contextlib.suppress(EverlearnError):
        for callback in on_exit:
            callback()
    os._exit(0)


if __name__ == "__main__":
    main()
