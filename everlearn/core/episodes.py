"""What the networks and the episodic memory pass to each other."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from everlearn.core.examples import Example, Row

ExampleT = TypeVar("ExampleT", bound=Example)
Array = NDArray[np.floating[Any]]


class Episode(NamedTuple, Generic[ExampleT]):
    """One row of the episodic memory."""

    row: Row[ExampleT]
    features: Any  # what adapting the head on this row needs: an array, or a tensor on a GPU


class Retrieval(NamedTuple, Generic[ExampleT]):
    """What a search of the memory finds for one query."""

    neighbours: list[Episode[ExampleT]]  # nearest first
    distances: list[float]  # Euclidean, between keys
    exact: Row[ExampleT] | None  # the row that answers this very query


class Vectors(Protocol):
    """A cache of what an encoder computes from stored rows."""

    def get(
        self, encoder: str, rows: Sequence[Row[ExampleT]], compute: Callable[[Sequence[Row[ExampleT]]], Array]
    ) -> NDArray[np.float16]:
        """Gives a flat vector for each of `rows`, which may not be empty. Computes only the missing ones."""
