"""Low-rank adapters (Hu et al. 2021): a version trains and stores megabytes, and shares the rest."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn


class Adapter(nn.Module):
    """A low-rank change to one linear layer."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.0)
        self.down = nn.Linear(inputs, rank, bias=False)
        self.up = nn.Linear(rank, outputs, bias=False)
        nn.init.zeros_(self.up.weight)

    def add_to_output(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        change: Tensor = self.up(self.down(self.dropout(inputs[0])))
        return output + change


def layer_sizes(network: Any) -> list[torch.Size]:
    return [_matrix(layer).shape for layer in _linear_layers(network)]


def new_adapters(sizes: Sequence[torch.Size], rank: int) -> nn.ModuleList:
    """Makes an adapter for each linear layer. They change nothing until they are trained."""
    return nn.ModuleList(Adapter(inputs, outputs, rank) for outputs, inputs in sizes)


def adapted(network: Any, adapters: Iterable[Any]) -> Any:
    """Gives a network that runs the adapters beside its layers, for training."""
    twin = _sharing_weights(network)
    for layer, adapter in zip(_linear_layers(twin), adapters, strict=True):
        layer.register_forward_hook(adapter.add_to_output)
    return twin


@torch.no_grad()
def merged(network: Any, adapters: Iterable[Any]) -> Any:
    """Gives a network with the adapters added into its weights, for serving."""
    twin = _sharing_weights(network)
    layers = _linear_layers(twin)
    sizes = [layer.weight.numel() for layer in layers]
    # One block goes back to the system with its version. A hundred small ones would leave holes in the heap.
    block = layers[0].weight.new_empty(sum(sizes))
    for layer, adapter, place in zip(layers, adapters, block.split(sizes), strict=True):
        layer.weight = nn.Parameter(place.view_as(layer.weight).copy_(layer.weight), False)
        _matrix(layer).addmm_(adapter.up.weight, adapter.down.weight)
    return twin


def merging(
    tensors: Mapping[str, Tensor], layers: Sequence[str], adapters: Iterable[Any]
) -> Callable[[str], Any]:
    """Gives a function from a layer's name to its weights, with its adapter added in. It keeps no copy."""
    by_layer = dict(zip(layers, adapters, strict=True))

    @torch.no_grad()
    def weights(name: str) -> Any:
        stored = tensors[f"{name}.weight"]
        adapter = by_layer.get(name)
        return (stored.addmm(adapter.up.weight, adapter.down.weight) if adapter else stored).numpy()

    return weights


def _sharing_weights(network: Any) -> Any:
    return copy.deepcopy(network, {id(weights): weights for weights in network.parameters()})


def _linear_layers(network: Any) -> list[Any]:
    from transformers.pytorch_utils import Conv1D

    head = network.get_output_embeddings()
    return [one for one in network.modules() if isinstance(one, nn.Linear | Conv1D) and one is not head]


def _matrix(layer: Any) -> Tensor:
    """The weights as outputs by inputs. GPT-2's layers keep theirs the other way round."""
    matrix: Tensor = layer.weight if isinstance(layer, nn.Linear) else layer.weight.T
    return matrix
