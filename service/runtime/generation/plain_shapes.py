"""Counts the act shapes that fell to plain wording. A shape holds no value."""

import threading
from collections import Counter
from collections.abc import Callable

from pydantic import BaseModel, Field

from everlearn.generation.shapes import Shape, is_small, written

_MAX_SHAPES = 2_000


class PlainShape(BaseModel):
    act: str = Field(description="With `...` in place of each value")
    domains: list[str]
    count: int


class PlainShapes:
    def __init__(self) -> None:
        self._counts: Counter[Shape] = Counter()
        self._lock = threading.Lock()

    def count(self, shape: Shape) -> None:
        if not is_small(shape):
            return
        with self._lock:
            if len(self._counts) >= _MAX_SHAPES:
                self._counts = Counter(dict(self._counts.most_common(_MAX_SHAPES // 2)))
            self._counts[shape] += 1

    def drop(self, is_mended: Callable[[Shape], bool]) -> None:
        with self._lock:
            self._counts = Counter(
                {shape: count for shape, count in self._counts.items() if not is_mended(shape)}
            )

    def commonest(self, limit: int) -> list[PlainShape]:
        with self._lock:
            found = self._counts.most_common(limit)
        return [
            PlainShape(
                act=written(shape),
                domains=sorted({part.domain for part in shape if part.domain}),
                count=count,
            )
            for shape, count in found
        ]
