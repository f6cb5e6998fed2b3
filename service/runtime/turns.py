"""Runs long work a piece at a time, so that it holds up neither short requests nor other long ones.

Work calls `check` between its pieces. That call blocks while others have their turn, and raises once the
caller has left. The next turn goes to the request that has had the least time, as in fair queuing.
"""

import asyncio
import heapq
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from everlearn.core.priority import wait_for_requests
from service.runtime.batching import CallerGone

T = TypeVar("T")
Check = Callable[[], None]

_SHORTEST_TURN_SECONDS = 0.005
_LONGEST_WAIT_SECONDS = 1.0  # for short requests, which may be queued a thousand deep
_TURN_FOR_WAITING = 0.25  # of the wait, so that long work gets a fifth of the time under any load


@dataclass
class Usage:
    """The seconds that a request's turns have taken, on top of what the others had had when it came."""

    seconds: float = 0.0


class Turns:
    """Lets `at_once` pieces of long work run at a time."""

    def __init__(self, at_once: int) -> None:
        self._free = at_once
        self._queue: list[tuple[float, int, threading.Event]] = []  # a heap, by usage and then by arrival
        self._arrivals = count()
        self._least_usage = 0.0
        self._lock = threading.Lock()

    async def run(self, threads: Executor, work: Callable[[Check], T], usage: Usage) -> T:
        """Does `work` on one of `threads`. Cancel this to stop the work at its next check."""
        is_gone = threading.Event()
        try:
            return await asyncio.wrap_future(threads.submit(self._in_turns, work, usage, is_gone))
        finally:
            is_gone.set()

    def _in_turns(self, work: Callable[[Check], T], usage: Usage, is_gone: threading.Event) -> T:
        since, until = self._take(usage)

        def check() -> None:
            nonlocal since, until
            if not is_gone.is_set() and time.monotonic() >= until:
                since, until = self._take(usage, since)
            if is_gone.is_set():
                raise CallerGone

        try:
            check()
            return work(check)
        finally:
            with self._lock:
                self._give_back(usage, since)
                self._hand_out()

    def _take(self, usage: Usage, held_since: float | None = None) -> tuple[float, float]:
        """Waits for a turn, and then for the short requests under way. Gives the turn's start and end."""
        turn = threading.Event()
        with self._lock:
            if held_since is not None:
                self._give_back(usage, held_since)
            # A newcomer starts a little behind, or a stream of them would keep the others waiting for ever.
            usage.seconds = max(usage.seconds, self._least_usage + _SHORTEST_TURN_SECONDS)
            heapq.heappush(self._queue, (usage.seconds, next(self._arrivals), turn))
            self._hand_out()
        turn.wait()
        started = time.monotonic()
        wait_for_requests(_LONGEST_WAIT_SECONDS)
        now = time.monotonic()
        return now, now + max(_SHORTEST_TURN_SECONDS, _TURN_FOR_WAITING * (now - started))

    def _give_back(self, usage: Usage, held_since: float) -> None:
        usage.seconds += time.monotonic() - held_since
        self._free += 1

    def _hand_out(self) -> None:
        if self._free and self._queue:
            self._free -= 1
            self._least_usage, _, turn = heapq.heappop(self._queue)
            turn.set()
