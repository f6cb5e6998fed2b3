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

_requests: set[threading.Event] = set()  # each is set when it ends. Adding and copying need no lock
_idle = threading.Event()
_idle.set()


class _Background(threading.local):
    since: float | None = None
    waited = 0.0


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
    """Makes this thread pause in `yield_to_requests` while requests are under way."""
    _background.since, _background.waited = time.monotonic(), 0.0
    try:
        yield
    finally:
        _background.since = None


def is_in_the_background() -> bool:
    return _background.since is not None


def yield_to_requests(items: Iterable[T]) -> Iterator[T]:
    """Yields the same items. At background priority, it first waits for a moment with no request."""
    for item in items:
        if _requests and _background.since is not None:
            now = time.monotonic()
            worked = now - _background.since - _background.waited
            left = _FREE_SECONDS + worked - _background.waited
            if left > _FREE_SECONDS / 10:
                _idle.wait(left)
                _background.waited += time.monotonic() - now
        yield item
