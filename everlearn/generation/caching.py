"""Caches that are bounded in bytes. Callers choose an act's names, so a count of entries bounds nothing."""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from sys import getsizeof
from typing import Any, Generic, TypeVar, cast

KeyT = TypeVar("KeyT", bound=Hashable)
ValueT = TypeVar("ValueT")
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

MIB = 2**20
_CONTAINERS = (tuple, list, frozenset, dict)
_ENTRY_BYTES = 150  # of the cache's own books
_MAX_SHARE = 1 / 64  # of a cache, for one entry, so that a few huge ones can't push all others out


def size_of(*values: object) -> int:
    """Gives the bytes of the values, and of all that their containers hold. What they share counts once."""
    sizes: dict[int, int] = {}
    waiting = list(values)
    while waiting:
        value = waiting.pop()
        if id(value) in sizes:
            continue
        sizes[id(value)] = getsizeof(value)
        if isinstance(value, _CONTAINERS):
            waiting += [*value, *value.values()] if isinstance(value, dict) else value
    return sum(sizes.values())


class BoundedCache(Generic[KeyT, ValueT]):
    """Drops its oldest entries when it is full. Reading takes no lock."""

    def __init__(self, max_bytes: int, max_share: float = _MAX_SHARE) -> None:
        self._entries: dict[KeyT, ValueT] = {}
        self._sizes: deque[tuple[KeyT, int]] = deque()
        self._room, self._max_entry = max_bytes, max_bytes * max_share
        self._writing = threading.Lock()
        self.get = self._entries.get

    def put(self, key: KeyT, value: ValueT, size: int | None = None) -> ValueT:
        """Gives the value back. Its `size` is measured unless it is given."""
        size = size or size_of(key, value) + _ENTRY_BYTES
        with self._writing:
            if size <= self._max_entry and key not in self._entries:
                self._entries[key] = value
                self._sizes.append((key, size))
                self._room -= size
            while self._room < 0:
                oldest, freed = self._sizes.popleft()
                del self._entries[oldest]
                self._room += freed
        return value


def memoized(max_bytes: int) -> Callable[[FunctionT], FunctionT]:
    """Caches a function by its positional arguments. It must not return None."""

    def decorate(function: FunctionT) -> FunctionT:
        cache = BoundedCache[Any, Any](max_bytes)
        get = cache.get

        def cached(*arguments: Hashable) -> Any:
            found = get(arguments)
            return cache.put(arguments, function(*arguments)) if found is None else found

        return cast(FunctionT, cached)

    return decorate
