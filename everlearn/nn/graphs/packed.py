"""Texts of different lengths laid end to end, so that only attention meets any padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from everlearn.nn.graphs.builder import Graph

UNSEEN = -1e9  # added to an attention score
_PADDED_TO = 16  # whole vectors, so that padding adds only zeros to a sum and can't change its rounding


def layout(lengths: Sequence[int]) -> dict[str, NDArray[Any]]:
    """The inputs that `PackedTexts` declares."""
    width = -(-max(lengths) // _PADDED_TO) * _PADDED_TO
    real = np.arange(width) < np.array(lengths)[:, None]
    spread = np.zeros(real.shape, np.int64)
    spread[real] = np.arange(sum(lengths))
    padding = np.where(real, 0, UNSEEN).astype(np.float32)[:, None, None]
    return {"spread": spread, "packed": np.flatnonzero(real), "padding": padding}


class PackedTexts:
    def __init__(self, graph: Graph, heads: int) -> None:
        self._graph, self._heads = graph, heads
        self.tokens, self._spread = graph.input("packed", np.int64), graph.input("spread", np.int64)
        self.padding = graph.input("padding")

    def in_heads(self, rows: str, for_keys: bool = False) -> str:
        return self._graph.heads(self._graph.op("Gather", rows, self._spread), self._heads, for_keys)

    def self_attention(self, projected: str, bias: str, shifts: Any = "") -> str:
        """`projected` has queries, keys and values side by side. `bias` has a row for each query."""
        graph = self._graph
        parts = graph.split(graph.op("Gather", projected, self._spread), 3)
        heard = graph.op(".MultiHeadAttention", *parts, shifts, "", bias, num_heads=self._heads, scale=1.0)
        return graph.op("Gather", graph.op("Flatten", heard, axis=2), self.tokens)
