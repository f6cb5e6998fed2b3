"""Lets a thread that loads a version stand aside while requests are being answered.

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

_requests: list[None] = []  # appending and popping need no lock
_quiet = threading.Event()
_quiet.set()


class _Patience(threading.local):
    since: float | None = None
    waited = 0.0


_patience = _Patience()


@contextmanager
def serving_request() -> Iterator[None]:
    _requests.append(None)
    _quiet.clear()
    try:
        yield
    finally:
        _requests.pop()
        if not _requests:
            _quiet.set()


@contextmanager
def background_priority() -> Iterator[None]:
    _patience.since, _patience.waited = time.monotonic(), 0.0
    try:
        yield
    finally:
        _patience.since = None


def is_in_the_background() -> bool:
    return _patience.since is not None


def yield_to_requests(items: Iterable[T]) -> Iterator[T]:
    """The same items. In the background, each waits for a quiet moment."""
    for item in items:
        if _requests and _patience.since is not None:
            now = time.monotonic()
            if (left := _FREE_SECONDS + now - _patience.since - 2 * _patience.waited) > _FREE_SECONDS / 10:
                _quiet.wait(left)
                _patience.waited += time.monotonic() - now
        yield item
