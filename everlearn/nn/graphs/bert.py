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
        self._run = _Writer(config, self._weights).written(depths)

    def states(self, ids: Sequence[Sequence[int]], types: Sequence[Sequence[int]] = ()) -> list[Tensor]:
        """At each of the depths, [tokens, width], with one text after another."""
        words, positions, kinds = (
            self._weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        embedded = words[np.concatenate(ids)] + kinds[np.concatenate(types) if types else 0]
        embedded += positions[np.concatenate([np.arange(len(text)) for text in ids]) + self._first_position]
        texts = layout(list(map(len, ids)))
        texts["padding"] = texts["padding"].repeat(texts["spread"].shape[1], 2)
        return list(map(torch.from_numpy, self._run({"embedded": embedded, **texts})))


class _Writer:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        self._graph, self._config, self._weights = Graph(config["hidden_size"]), config, weights
        self._texts = PackedTexts(self._graph, config["num_attention_heads"])

    def written(self, depths: Sequence[int]) -> Run:
        states = [self._normed(self._graph.input("embedded"), "embeddings")]
        for number in range(max(depths)):
            layer = f"encoder.layer.{number}"
            states.append(self._feed_forward(self._attention(states[-1], f"{layer}.attention"), layer))
        return self._graph.compiled([states[depth] for depth in depths])

    def _attention(self, states: str, name: str) -> str:
        graph, scale = self._graph, (self._config["num_attention_heads"] / self._config["hidden_size"]) ** 0.5
        parts = {"query": scale, "key": 1, "value": 1}
        matrix, shifts = (
            np.concatenate(
                [factor * self._weights[f"{name}.self.{part}.{kind}"] for part, factor in parts.items()]
            )
            for kind in ("weight", "bias")
        )
        # The values' bias comes through attention whole, and is spared the rounding by being added after it.
        values = shifts[-self._config["hidden_size"] :]
        bias = (self._weights[f"{name}.output.dense.weight"] * values).sum(1)
        values[:] = 0
        heard = self._texts.self_attention(
            graph.linear(graph.mixed(states), matrix), self._texts.padding, shifts
        )
        return self._added(states, graph.quantized(heard), f"{name}.output", bias)

    def _feed_forward(self, states: str, layer: str) -> str:
        graph, name = self._graph, f"{layer}.intermediate.dense"
        wide = graph.linear(graph.mixed(states), self._weights[f"{name}.weight"])
        wide = graph.op(".BiasGelu", wide, self._weights[f"{name}.bias"])
        return self._added(states, graph.quantized(wide, _GELU_FLOOR), f"{layer}.output")

    def _added(self, states: str, given: Quantized, name: str, bias: Any = 0) -> str:
        graph = self._graph
        change = graph.linear(given, self._weights[f"{name}.dense.weight"])
        change = graph.op("Add", change, self._weights[f"{name}.dense.bias"] + bias)
        return self._normed(graph.op("Add", change, states), name)

    def _normed(self, states: str, name: str) -> str:
        gain, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self._graph.op(
            "LayerNormalization", states, gain, shift, epsilon=self._config["layer_norm_eps"]
        )
