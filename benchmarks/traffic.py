"""Steady requests in the background, each of which is checked and timed."""

import itertools
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

import httpx


class Traffic:
    def __init__(
        self, url: str, requests: Sequence[Any], is_right: Callable[[Any, Any], bool], per_second: float
    ) -> None:
        self.seconds: list[float] = []
        self.failed = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._send, args=(url, requests, is_right, per_second))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def summary(self) -> dict[str, float]:
        percentiles = statistics.quantiles(self.seconds, n=100, method="inclusive")
        return {
            "requests": len(self.seconds),
            "failed": self.failed,
            "p50_ms": 1000 * percentiles[49],
            "p99_ms": 1000 * percentiles[98],
            "max_ms": 1000 * max(self.seconds),
        }

    def _send(
        self, url: str, requests: Sequence[Any], is_right: Callable[[Any, Any], bool], per_second: float
    ) -> None:
        with httpx.Client(trust_env=False, timeout=10) as client:
            for request in itertools.cycle(requests):
                started = time.perf_counter()
                try:
                    self.failed += not is_right(
                        request, client.post(url, json=request).raise_for_status().json()
                    )
                except httpx.HTTPError:
                    self.failed += 1
                self.seconds.append(time.perf_counter() - started)
                if self._stop.wait(max(1 / per_second - self.seconds[-1], 0)):
                    return
