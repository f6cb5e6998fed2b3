"""Texts of different lengths laid end to end, so that only attention meets any padding."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from everlearn.nn.graphs.builder import Graph

MASKED = -1e9  # added to an attention score
_PADDED_TO = 16  # whole vectors, so that padding adds only zeros to a sum and can't change its rounding


def layout(lengths: Sequence[int]) -> dict[str, NDArray[Any]]:
    """Makes the inputs that `PackedTexts` declares."""
    width = math.ceil(max(lengths) / _PADDED_TO) * _PADDED_TO
    real = np.arange(width) < np.array(lengths)[:, None]
    padded = np.zeros(real.shape, np.int64)
    padded[real] = np.arange(sum(lengths))
    padding = np.where(real, 0, MASKED).astype(np.float32)[:, None, None]
    return {"padded": padded, "packed": np.flatnonzero(real), "padding": padding}


class PackedTexts:
    """Adds the nodes that pad packed tokens for attention, and pack them again."""

    def __init__(self, graph: Graph, heads: int) -> None:
        self._graph, self._heads = graph, heads
        self.tokens = graph.input("packed", np.int64)  # each token's place among the padded texts
        self._padded = graph.input("padded", np.int64)  # and the other way round
        self.padding = graph.input("padding")

    def in_heads(self, rows: str, for_keys: bool = False) -> str:
        """Pads packed rows, and splits them into attention heads."""
        return self._graph.heads(self._graph.op("Gather", rows, self._padded), self._heads, for_keys)

    def self_attention(self, projected: str, bias: str, qkv_bias: Any = "") -> str:
        """Attends within each text. `projected` has queries, keys and values side by side."""
        graph = self._graph
        parts = graph.split(graph.op("Gather", projected, self._padded), 3)
        output = graph.op(".MultiHeadAttention", *parts, qkv_bias, "", bias, num_heads=self._heads, scale=1.0)
        return graph.op("Gather", graph.op("Flatten", output, axis=2), self.tokens)
