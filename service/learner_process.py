"""Runs a learner as a child process, and starts another whenever it dies."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

# -P leaves the working directory off the path, where a user may have a `learner.py` of their own.
LEARNER_COMMAND = [sys.executable, "-P", "-m", "learner"]
_RESTART_SECONDS = 1.0


def learner_environment(data_dir: Path) -> dict[str, str]:
    return os.environ | {"EVERLEARN_DATA_DIR": str(data_dir.absolute())}


@contextmanager
def child_learner(data_dir: Path) -> Iterator[None]:
    stop = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(data_dir, stop), name="supervisor", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _supervise(data_dir: Path, stop: threading.Event) -> None:
    while not stop.is_set():
        # The child ends when its input closes: on leaving this block, or when this process is killed.
        # In its own group it is spared the terminal's Ctrl-C, which would look like a death. In its own
        # session, Linux's autogroups would give it half the processor, whatever its priority.
        with subprocess.Popen(
            [*LEARNER_COMMAND, "--child"],
            stdin=subprocess.PIPE,
            env=learner_environment(data_dir),
            process_group=0,
        ) as child:
            log.info("started a learner as process %d", child.pid)
            while child.poll() is None and not stop.wait(0.2):
                pass
        if not stop.is_set():
            log.warning("the learner ended with status %d; starting another", child.returncode)
            stop.wait(_RESTART_SECONDS)
