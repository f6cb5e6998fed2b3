"""BERT and RoBERTa, which differ only in how they count positions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from everlearn.nn.graphs.builder import BLOCK, Graph, Quantized, Run
from everlearn.nn.graphs.packed import PackedTexts, layout

_GELU_FLOOR = -0.17


class BertGraph:
    """An encoder that gives its hidden states at the chosen depths."""

    @staticmethod
    def supports(config: Mapping[str, Any]) -> bool:
        """Whether a graph can stand in for the network with this config."""
        return (
            config["model_type"] in ("bert", "roberta", "xlm-roberta")
            and config["hidden_act"] == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and config["hidden_size"] % BLOCK == 0
            and not config.get("is_decoder")
        )

    def __init__(
        self, config: Mapping[str, Any], tensors: Mapping[str, Tensor], depths: Sequence[int]
    ) -> None:
        self._weights = {
            name.removeprefix("bert.").removeprefix("roberta."): tensor.numpy()
            for name, tensor in tensors.items()
        }
        self._first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self.word_vectors = torch.from_numpy(self._weights["embeddings.word_embeddings.weight"])
        self._run = _Builder(config, self._weights).build(depths)

    def states(self, ids: Sequence[Sequence[int]], types: Sequence[Sequence[int]] = ()) -> list[Tensor]:
        """Gives the states at each depth, [tokens, width], with one text after another."""
        words = self._weights["embeddings.word_embeddings.weight"]
        positions = self._weights["embeddings.position_embeddings.weight"]
        token_types = self._weights["embeddings.token_type_embeddings.weight"]
        embedded = words[np.concatenate(ids)] + token_types[np.concatenate(types) if types else 0]
        embedded += positions[np.concatenate([np.arange(len(text)) for text in ids]) + self._first_position]
        texts = layout(list(map(len, ids)))
        texts["padding"] = texts["padding"].repeat(texts["padded"].shape[1], 2)
        return list(map(torch.from_numpy, self._run({"embedded": embedded, **texts})))


class _Builder:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        self._graph, self._config, self._weights = Graph(config["hidden_size"]), config, weights
        self._texts = PackedTexts(self._graph, config["num_attention_heads"])

    def build(self, depths: Sequence[int]) -> Run:
        states = [self._normed(self._graph.input("embedded"), "embeddings")]
        for number in range(max(depths)):
            layer = f"encoder.layer.{number}"
            states.append(self._feed_forward(self._attention(states[-1], f"{layer}.attention"), layer))
        return self._graph.compiled([states[depth] for depth in depths])

    def _attention(self, states: str, name: str) -> str:
        graph, width = self._graph, self._config["hidden_size"]
        scales = {"query": (self._config["num_attention_heads"] / width) ** 0.5, "key": 1, "value": 1}
        parts = [(f"{name}.self.{part}", scale) for part, scale in scales.items()]
        matrix = np.concatenate([scale * self._weights[f"{part}.weight"] for part, scale in parts])
        qkv_bias = np.concatenate([scale * self._weights[f"{part}.bias"] for part, scale in parts])
        # The values' bias passes through attention unchanged, so it is added afterwards, and not rounded.
        output_bias = (self._weights[f"{name}.output.dense.weight"] * qkv_bias[-width:]).sum(1)
        qkv_bias[-width:] = 0
        projected = graph.linear(graph.rotated(states), matrix)
        attention_output = self._texts.self_attention(projected, self._texts.padding, qkv_bias)
        return self._add_and_norm(states, graph.quantized(attention_output), f"{name}.output", output_bias)

    def _feed_forward(self, states: str, layer: str) -> str:
        graph, name = self._graph, f"{layer}.intermediate.dense"
        wide = graph.linear(graph.rotated(states), self._weights[f"{name}.weight"])
        wide = graph.op(".BiasGelu", wide, self._weights[f"{name}.bias"])
        return self._add_and_norm(states, graph.quantized(wide, _GELU_FLOOR), f"{layer}.output")

    def _add_and_norm(self, states: str, inputs: Quantized, name: str, bias: Any = 0) -> str:
        graph = self._graph
        change = graph.linear(inputs, self._weights[f"{name}.dense.weight"])
        change = graph.op("Add", change, self._weights[f"{name}.dense.bias"] + bias)
        return self._normed(graph.op("Add", change, states), name)

    def _normed(self, states: str, name: str) -> str:
        gain, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._graph.op("LayerNormalization", states, gain, shift, epsilon=epsilon)
