"""A server under a cap on memory and time, so that a missing limit can't harm the machine."""

import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.running import resident_mib
from service.local_server import LocalServer

_MAX_MIB, _MAX_SECONDS = 4_096, 1_800
_SAMPLE_SECONDS = 0.02


class CappedServer(LocalServer):
    """A server with no learner. It is killed if it passes a cap. Its memory includes its children's."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, ["--no-learner"])
        self.peak_mib = 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def resident_mib(self) -> float:
        total = 0.0
        for process_id in self._family():
            with suppress(OSError):  # a child that has just ended
                total += resident_mib(process_id)
        return total

    def processor_seconds(self) -> float:
        return float(sum(psutil.Process(self.process.pid).cpu_times()[:2]))

    def _family(self) -> list[int]:
        found = [self.process.pid]
        for listing in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with suppress(OSError):
                # Until a child starts its program, it shows its parent's memory as its own.
                children = map(int, listing.read_text().split())
                found += [
                    one for one in children if b"serve\0" not in Path(f"/proc/{one}/cmdline").read_bytes()
                ]
        return found

    def _watch(self) -> None:
        until = time.monotonic() + _MAX_SECONDS
        while self.process.poll() is None:
            resident = self.resident_mib()
            self.peak_mib = max(self.peak_mib, resident)
            if resident > _MAX_MIB or time.monotonic() > until:
                self.process.kill()  # its children end with it
            time.sleep(_SAMPLE_SECONDS)
