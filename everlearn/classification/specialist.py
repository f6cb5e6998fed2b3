"""Tuned encoder layers for labels that frozen features can't tell apart, such as a review's stars.

A specialist branches off the shared encoder, and only shares out the probability that the head gives to
its own labels. So tuning it makes no stored feature stale, and can't make any other label worse.
"""

import copy
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from everlearn.nn.encoder import Encoder, batches_by_length, mean_over_tokens
from everlearn.nn.packing import pack, unpack
from everlearn.nn.pretrained import build

_LAYERS = 2
_LAYER_NUMBER = re.compile(r"(?<=\.)\d+(?=\.)")


@dataclass(frozen=True)
class Specialist:
    """A few tuned layers with their own head, over some of the labels."""

    labels: list[str]
    layers: Any  # a shallow Hugging Face network, fed with the encoder's middle states
    centre: Tensor
    weight: Tensor
    share: float = 0.0  # its weight in the blend with the head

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
    def load(cls, packed: bytes, share: float, encoder: Encoder) -> Self:
        tensors, config = unpack(packed)
        centre, weight = (tensors.pop(name).to(encoder.pretrained.device) for name in ("centre", "weight"))
        return cls(config["labels"], _shallow_network(encoder, tensors), centre, weight, share)

    @classmethod
    def branch_off(cls, encoder: Encoder) -> Self | None:
        """Makes one with copies of the encoder's next layers, and no labels. None if they can't run alone."""
        first, network = encoder.depths[1], encoder.pretrained.network
        tensors = {}
        for name, tensor in network.state_dict().items():
            number = _LAYER_NUMBER.search(name)
            if number and first <= int(number[0]) < first + _LAYERS:
                tensors[_LAYER_NUMBER.sub(str(int(number[0]) - first), name, count=1)] = tensor.clone()
            elif not number and not name.startswith("embeddings."):
                tensors[name] = tensor.clone()
        nothing = torch.zeros(0, device=encoder.pretrained.device)
        inputs = encoder.pretrained.inputs([encoder.token_ids("Is this the same?")])
        expected = network(**inputs, output_hidden_states=True).hidden_states
        try:
            specialist = cls([], _shallow_network(encoder, tensors), nothing, nothing)
            found = specialist.pool([expected[first][0]])
        except (RuntimeError, TypeError, ValueError, AttributeError, StopIteration):
            return None
        last = first + specialist.layers.config.num_hidden_layers
        matches = last > first and torch.allclose(found, expected[last].mean(1), atol=1e-3)
        return specialist if matches else None


class _GivenStates(nn.Module):
    """Stands in for the embeddings. The network still makes its own masks and position biases."""

    def forward(self, *positional: Any, **named: Any) -> Tensor:
        given = (*positional, *named.values())
        return next(value for value in given if isinstance(value, Tensor) and value.is_floating_point())


def _shallow_network(encoder: Encoder, tensors: dict[str, Tensor]) -> Any:
    config = encoder.pretrained.network.config
    settings = json.loads(config.to_json_string(use_diff=False))
    depth = min(_LAYERS, config.num_hidden_layers - encoder.depths[1])
    settings[config.attribute_map.get("num_hidden_layers", "num_hidden_layers")] = depth
    settings["vocab_size"] = (config.pad_token_id or 0) + 2  # the embeddings are about to be dropped
    network = build("encoder", settings, tensors)
    network.embeddings = _GivenStates()
    return network.to(encoder.pretrained.device)
