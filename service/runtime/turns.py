"""Runs long work a piece at a time, so that it holds up neither short requests nor other long ones.

Work calls `check` between its pieces. That call blocks while others have their turn, and raises once the
caller has left.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

from everlearn.core.priority import wait_for_requests
from service.runtime.batching import CallerGone

T = TypeVar("T")
Check = Callable[[], None]

_SHORTEST_TURN_SECONDS = 0.005
_LONGEST_WAIT_SECONDS = 1.0  # for short requests, which may be queued a thousand deep
_TURN_FOR_WAITING = 0.25  # of the wait, so that long work gets a fifth of the time under any load


class Turns:
    """Lets `at_once` pieces of long work run at a time, in rotation."""

    def __init__(self, at_once: int) -> None:
        self._free = at_once
        self._queue: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    async def run(self, threads: Executor, work: Callable[[Check], T]) -> T:
        """Does `work` on one of `threads`. Cancel this to stop the work at its next check."""
        is_gone = threading.Event()
        try:
            return await asyncio.wrap_future(threads.submit(self._in_turns, work, is_gone))
        finally:
            is_gone.set()

    def _in_turns(self, work: Callable[[Check], T], is_gone: threading.Event) -> T:
        until = self._take()

        def check() -> None:
            nonlocal until
            if not is_gone.is_set() and time.monotonic() >= until:
                until = self._take(held=1)
            if is_gone.is_set():
                raise CallerGone

        try:
            check()
            return work(check)
        finally:
            with self._lock:
                self._hand_out(1)

    def _take(self, held: int = 0) -> float:
        """Waits for a turn, and then for the short requests under way. Gives the time when the turn ends."""
        turn = threading.Event()
        with self._lock:
            self._queue.append(turn)
            self._hand_out(held)
        turn.wait()
        started = time.monotonic()
        wait_for_requests(_LONGEST_WAIT_SECONDS)
        now = time.monotonic()
        return now + max(_SHORTEST_TURN_SECONDS, _TURN_FOR_WAITING * (now - started))

    def _hand_out(self, freed: int) -> None:
        self._free += freed
        if self._free and self._queue:
            self._free -= 1
            self._queue.popleft().set()
