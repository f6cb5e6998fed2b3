"""Texts of different lengths laid end to end, so that only attention meets any padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from everlearn.models.graphs.builder import Graph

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

    def attention(self, queries: str, keys: str, values: str, bias: str) -> str:
        graph = self._graph
        scores = graph.op("MatMul", self.in_heads(queries), self.in_heads(keys, for_keys=True))
        return graph.op("Gather", graph.attention(scores, bias, self.in_heads(values)), self.tokens)
