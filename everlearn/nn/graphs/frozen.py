"""A frozen linear layer in 8 bits, through which gradients pass in 8 bits too."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from everlearn.nn.graphs.builder import BLOCK, Graph

_Product = Callable[[Tensor], Tensor]


class FrozenLinear:
    """Runs on the calling thread alone. Several threads may share one."""

    @staticmethod
    def supports(weight: Tensor) -> bool:
        return all(size % BLOCK == 0 for size in weight.shape)

    def __init__(self, *weights: Tensor) -> None:
        """Several `weights` are layers on the same input, whose outputs lie side by side."""
        self._weights = weights

    def __call__(self, rows: Tensor) -> Tensor:
        made: Tensor = _Through.apply(rows, self)  # type: ignore[no-untyped-call]
        return made

    @cached_property
    def forward(self) -> _Product:
        return _product(torch.cat(self._weights))

    @cached_property
    def backward(self) -> _Product:
        return _product(torch.cat(self._weights).T.contiguous())


class _Through(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, layer: FrozenLinear) -> Tensor:
        ctx.layer = layer
        return layer.forward(rows)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.layer.backward(gradients[0]), None


def _product(matrix: Tensor) -> _Product:
    graph = Graph(matrix.shape[1])
    run = graph.compiled([graph.linear(graph.rotated(graph.input("rows")), matrix.numpy())], is_small=True)
    return lambda rows: torch.from_numpy(run({"rows": rows.detach().contiguous().numpy()})[0])
