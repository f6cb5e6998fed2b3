"""Tuned encoder layers for labels that frozen features can't tell apart, such as a review's stars.

A specialist branches off the shared encoder, and only shares out the probability that the head gives to
its own labels. So tuning it makes no stored feature stale, and can't make any other label worse.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from everlearn.nn.encoder import Encoder, batches_by_length, mean_over_tokens
from everlearn.nn.packing import pack, unpack

_LAYERS = 2


@dataclass(frozen=True)
class Specialist:
    """A few tuned layers with their own head, over some of the labels."""

    labels: list[str]
    layers: Any  # a shallow Hugging Face network, fed with the encoder's middle states
    centre: Tensor
    weight: Tensor
    share: float = 0.0  # its weight in the blend with the head
    scale: float = 1.0  # of its logits, which are far surer than the head's but share its temperature

    def pool(self, states: Sequence[Tensor]) -> Tensor:
        device = self.weight.device
        mask = pad_sequence([torch.ones(len(text), dtype=torch.long) for text in states], True).to(device)
        padded = pad_sequence(list(states), True).to(device, torch.float32)
        return mean_over_tokens(self.layers(inputs_embeds=padded, attention_mask=mask)[0], mask)

    def logits(self, states: Sequence[Tensor]) -> Tensor:
        logits = self.weight.new_empty(len(states), len(self.labels))
        for batch in batches_by_length([len(text) for text in states]):
            logits[batch] = (self.pool([states[index] for index in batch]) - self.centre) @ self.weight.T
        return logits

    def trainable(self) -> Self:
        layers = copy.deepcopy(self.layers).requires_grad_()
        return replace(self, layers=layers, weight=self.weight.clone().requires_grad_())

    def save(self) -> bytes:
        tensors = {**self.layers.state_dict(), "centre": self.centre, "weight": self.weight}
        return pack(tensors, {"labels": self.labels})

    @classmethod
    def load(cls, packed: bytes, share: float, scale: float, encoder: Encoder) -> Self:
        tensors, config = unpack(packed)
        centre, weight = (tensors.pop(name).to(encoder.pretrained.device) for name in ("centre", "weight"))
        layers = _shallow_network(encoder)
        layers.load_state_dict(tensors)
        return cls(config["labels"], layers, centre, weight, share, scale)

    @classmethod
    def branch_off(cls, encoder: Encoder) -> Self | None:
        """Makes one with copies of the encoder's next layers, and no labels. None if they can't run alone."""
        nothing = torch.zeros(0, device=encoder.pretrained.device)
        inputs = encoder.pretrained.inputs([encoder.token_ids("Is this the same?")])
        expected = encoder.pretrained.network(**inputs, output_hidden_states=True).hidden_states
        first, outputs = encoder.depths[1], []
        try:
            specialist = cls([], _shallow_network(encoder), nothing, nothing)
            layers = _layers_of(specialist.layers)
            with layers[-1].register_forward_hook(lambda _, __, output: outputs.append(output)):
                final = specialist.pool([expected[first][0]])
        except Exception:  # each family fails in its own way, and the head serves without a specialist
            return None
        # Some families end in a norm, which only the top layer's states have been through.
        last, unnormed = first + len(layers), outputs[0][0] if isinstance(outputs[0], tuple) else outputs[0]
        found = final if last == len(expected) - 1 else unnormed.mean(1)
        wanted = expected[last].mean(1)
        matches = found.shape == wanted.shape and torch.allclose(found, wanted, rtol=1e-3, atol=1e-3)
        return specialist if matches else None


class _GivenStates(nn.Module):
    """Stands in for the embeddings. The network still makes its own masks and position biases."""

    def forward(self, *positional: Any, **named: Any) -> Tensor:
        given = (*positional, *named.values())
        return next(value for value in given if isinstance(value, Tensor) and value.is_floating_point())


def _shallow_network(encoder: Encoder) -> Any:
    """Copies the encoder's network, with no embeddings and only the layers above its middle states."""
    network = encoder.pretrained.network
    layers, kept = _layers_of(network), slice(encoder.depths[1], encoder.depths[1] + _LAYERS)
    embeddings = getattr(network, "embeddings", None) or network.get_input_embeddings()
    # What `deepcopy` is told that it has copied already, it puts in the original's place.
    replacements = {id(layers): copy.deepcopy(layers[kept]), id(embeddings): _GivenStates()}
    shallow = copy.deepcopy(network, replacements)
    config = shallow.config
    for name, value in list(vars(config).items()):
        if isinstance(value, list) and len(value) == len(layers):
            setattr(config, name, value[kept])  # it has an entry for each layer, as `layer_types` does
    config.num_hidden_layers = len(layers[kept])
    config.use_cache = False  # a cache would look for each layer under its old number
    return shallow


def _layers_of(network: Any) -> nn.ModuleList:
    count = network.config.num_hidden_layers
    return next(one for one in network.modules() if isinstance(one, nn.ModuleList) and len(one) == count)
