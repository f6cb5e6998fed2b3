"""Lets a version's load, and long requests, stand aside while short requests are being answered.

Python runs one thread at a time. Beside a busy one, a request waits for its turn again after every call into
a library, and takes many times as long.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_FREE_SECONDS = 0.5  # of waiting. Past them a load waits no longer than it has worked, so it always ends
_MOMENT_SECONDS = 0.0015  # about what a cached reply takes
_STRETCH_SECONDS, _HANDOVER_SECONDS = 0.001, 0.00002

_requests: set[threading.Event] = set()  # each is set when it ends. Adding and copying need no lock
_idle = threading.Event()
_idle.set()
_held_until = 0.0


class _Background(threading.local):
    since: float | None = None
    waited = slept_at = 0.0


_background = _Background()


@contextmanager
def serving_request() -> Iterator[None]:
    """Marks a request as under way, so that background work waits for it."""
    ended = threading.Event()
    _requests.add(ended)
    _idle.clear()
    try:
        yield
    finally:
        _requests.remove(ended)
        ended.set()
        if not _requests:
            _idle.set()


def wait_for_requests(seconds: float) -> None:
    """Waits for the requests that are under way now, and not for later ones."""
    until = time.monotonic() + seconds
    for ended in _requests.copy():
        ended.wait(until - time.monotonic())


@contextmanager
def background_priority() -> Iterator[None]:
    """Makes this thread wait in `pause_for_requests` while requests are under way."""
    _background.since, _background.waited = time.monotonic(), 0.0
    try:
        yield
    finally:
        _background.since = None


def is_in_the_background() -> bool:
    return _background.since is not None


def note_arrival() -> None:
    """Holds background work back for a moment, in which a request can be read, or answered from a cache."""
    global _held_until
    _held_until = time.monotonic() + _MOMENT_SECONDS


def pause_for_requests() -> None:
    """At background priority, waits for a moment with no request."""
    if _background.since is None:
        return
    now = time.monotonic()
    if not _requests and now >= _held_until:
        # A thread that lets go of Python only for short NumPy calls has it back before another can wake.
        if now > _background.slept_at + _STRETCH_SECONDS:
            time.sleep(_HANDOVER_SECONDS)
            _background.slept_at = time.monotonic()
        return
    worked = now - _background.since - _background.waited
    if (left := _FREE_SECONDS + worked - _background.waited) > _FREE_SECONDS / 10:
        time.sleep(max(_held_until - now, 0))
        _idle.wait(left)
        _background.slept_at = time.monotonic()
        _background.waited += _background.slept_at - now


def yield_to_requests(items: Iterable[T]) -> Iterator[T]:
    """Yields the same items, and pauses for requests before each."""
    if not is_in_the_background():
        yield from items
        return
    for item in items:
        pause_for_requests()
        yield item
