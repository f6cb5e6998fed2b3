"""T5, as one graph that encodes the prompts and another that decodes one more token of each sentence."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from everlearn.nn.graphs.builder import BLOCK, Graph, Run
from everlearn.nn.graphs.packed import PackedTexts, layout

Weights = Callable[[str], NDArray[np.float32]]  # by a layer's name

_SELF, _CROSS = "layer.0.SelfAttention", "layer.1.EncDecAttention"
_MIN_OPEN_SHARE = 0.7  # once fewer of the prompts are open, the others' keys and values are dropped


class T5Graph:
    """An encoder and a decoder, without the output layer."""

    @staticmethod
    def supports(config: Mapping[str, Any]) -> bool:
        """Whether a graph can stand in for the network with this config."""
        return (
            config["model_type"] == "t5"
            and config["feed_forward_proj"] in ("relu", "gated-gelu")
            and config["d_model"] % BLOCK == 0
        )

    @staticmethod
    def linear_layers(config: Mapping[str, Any]) -> list[str]:
        """The names of the linear layers, in the order of torch's modules."""
        dense = ["wi_0", "wi_1", "wo"] if config["is_gated_act"] else ["wi", "wo"]
        names = []
        for side, depth, attentions in (
            ("encoder", config["num_layers"], [_SELF]),
            ("decoder", config["num_decoder_layers"], [_SELF, _CROSS]),
        ):
            layers = [f"{attention}.{part}" for attention in attentions for part in "qkvo"]
            layers += [f"layer.{len(attentions)}.DenseReluDense.{part}" for part in dense]
            names += [f"{side}.block.{number}.{layer}" for number in range(depth) for layer in layers]
        return names

    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        self.config, self.words = config, weights("shared")
        self.encode = _Builder(config, weights).build_encoder()
        self.decode = _Builder(config, weights).build_decoder()
        self._bias_tables = {
            side: weights(f"{side}.block.0.{_SELF}.relative_attention_bias").T
            for side in ("encoder", "decoder")
        }

    def start(self, prompts: Sequence[Sequence[int]], width: int) -> "T5Steps":
        """Encodes the prompts, and opens one sentence for each. It may branch into `width` at most."""
        return T5Steps(self, prompts, width)

    def position_bias(self, side: str, distances: NDArray[np.int64]) -> NDArray[np.float32]:
        """Gives the attention bias, [heads, ...], for each key's position minus its query's."""
        columns = self.position_buckets(self.config, side, distances)
        bias: NDArray[np.float32] = self._bias_tables[side].take(columns, 1)
        return bias

    @staticmethod
    def position_buckets(
        config: Mapping[str, Any], side: str, distances: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        reach = config["relative_attention_max_distance"]
        buckets = _buckets(config["relative_attention_num_buckets"], reach, side == "encoder")
        return np.asarray(buckets[distances.clip(-reach, reach) + reach])


@cache
def _buckets(count: int, reach: int, bidirectional: bool) -> NDArray[np.int64]:
    """Maps distances from -reach to reach to buckets. Far ones share them, by their logarithm."""
    distances = torch.arange(-reach, reach + 1)
    if bidirectional:
        count //= 2
    near = count // 2
    sizes = distances.abs()
    far = near + ((sizes.clamp(min=1) / near).log() / math.log(reach / near) * (count - near)).long()
    buckets = sizes.where(sizes < near, far.clamp(max=count - 1))
    return (buckets + count * (distances > 0) if bidirectional else buckets).numpy()


class T5Steps:
    """Sentences being decoded. Those of one prompt share one copy of its keys and values."""

    def __init__(self, graph: T5Graph, prompts: Sequence[Sequence[int]], width: int) -> None:
        self._graph, self._width = graph, width
        config = graph.config
        texts = layout(list(map(len, prompts)))
        places = np.arange(texts["padded"].shape[1])
        bias = texts["padding"] + graph.position_bias("encoder", places - places[:, None])
        cross = graph.encode({"embedded": graph.words[np.concatenate(prompts)], "bias": bias, **texts})
        self._prompts = {"padding": texts["padding"], **{f"cross{at}": one for at, one in enumerate(cross)}}
        self._owners = np.arange(len(prompts))  # each sentence's prompt
        empty = np.zeros((len(prompts), config["num_heads"], 0, config["d_kv"]), np.float32)
        self._kv_cache = [empty] * len(cross)
        self._step(self._owners, np.full(len(prompts), config["decoder_start_token_id"]))

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        """Adds each token to its parent sentence. Sentences must be grouped by prompt, in order."""
        self._owners = self._owners[parents.numpy()]
        open_prompts, owners = np.unique(self._owners, return_inverse=True)
        if len(open_prompts) < _MIN_OPEN_SHARE * len(self._prompts["padding"]):
            self._prompts = {name: one[open_prompts] for name, one in self._prompts.items()}
            self._owners = owners
        self._step(parents.numpy(), tokens.numpy())

    def _step(self, parents: NDArray[np.int64], tokens: NDArray[np.int64]) -> None:
        rows, owners = np.arange(len(tokens)), self._owners
        packed = owners * self._width + rows - np.searchsorted(owners, owners)
        padded = np.zeros((len(self._prompts["padding"]), self._width), np.int64)
        padded.flat[packed] = rows
        bias = self._graph.position_bias("decoder", np.arange(-self._kv_cache[0].shape[2], 1)[None])
        inputs = {"embedded": self._graph.words[tokens], "bias": bias, "packed": packed, "padded": padded}
        cache = {f"cache{at}": one for at, one in enumerate(self._kv_cache)}
        states, *self._kv_cache = self._graph.decode({"parents": parents, **inputs, **self._prompts, **cache})
        self.states = torch.from_numpy(states)


class _Builder:
    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        self._graph, self._config, self._weights = Graph(config["d_model"]), config, weights
        self._texts = PackedTexts(self._graph, config["num_heads"])
        self._states, self._bias = self._graph.input("embedded"), self._graph.input("bias")

    def build_encoder(self) -> Run:
        """Gives the keys and the values that each layer of the decoder attends to."""
        for block in (f"encoder.block.{number}" for number in range(self._config["num_layers"])):
            self._add(self._texts.self_attention(self._projected(block), self._bias), f"{block}.{_SELF}.o")
            self._feed_forward(f"{block}.layer.1")
        project = self._projector("encoder.final_layer_norm")
        outputs = []
        for block in (f"decoder.block.{number}" for number in range(self._config["num_decoder_layers"])):
            outputs.append(self._texts.in_heads(project(f"{block}.{_CROSS}.k"), for_keys=True))
            outputs.append(self._texts.in_heads(project(f"{block}.{_CROSS}.v")))
        return self._graph.compiled(outputs)

    def build_decoder(self) -> Run:
        """Gives each sentence's state, and then each layer's cache of keys and values."""
        graph, texts, config = self._graph, self._texts, self._config
        kv_cache: list[str] = []
        parents = graph.input("parents", np.int64)
        in_heads = [-1, 3 * config["num_heads"], 1, config["d_kv"]]
        for number in range(config["num_decoder_layers"]):
            block, pair = f"decoder.block.{number}", (2 * number, 2 * number + 1)
            queries, *new = graph.split(graph.op("Reshape", self._projected(block), in_heads), 3, axis=1)
            keys, values = (
                graph.op("Concat", graph.op("Gather", graph.input(f"cache{at}"), parents), latest, axis=2)
                for at, latest in zip(pair, new, strict=True)
            )
            kv_cache += [keys, values]
            scores = graph.op(".FusedMatMul", queries, keys, transB=1)
            self._add(graph.attention(scores, self._bias, values), f"{block}.{_SELF}.o")

            queries = texts.in_heads(self._projector(f"{block}.layer.1.layer_norm")(f"{block}.{_CROSS}.q"))
            keys, values = (graph.input(f"cross{at}") for at in pair)
            attention_output = graph.attention(graph.op("MatMul", queries, keys), texts.padding, values)
            self._add(graph.op("Gather", attention_output, texts.tokens), f"{block}.{_CROSS}.o")
            self._feed_forward(f"{block}.layer.2")
        return graph.compiled([self._normed("decoder.final_layer_norm"), *kv_cache])

    def _feed_forward(self, layer: str) -> None:
        graph, project, name = self._graph, self._projector(f"{layer}.layer_norm"), f"{layer}.DenseReluDense"
        if self._config["is_gated_act"]:
            gate = graph.op(".FastGelu", project(f"{name}.wi_0"))
            self._add(graph.op("Mul", gate, project(f"{name}.wi_1")), f"{name}.wo")
        else:
            self._add(graph.op("Relu", project(f"{name}.wi")), f"{name}.wo", floor=0)

    def _projected(self, block: str) -> str:
        """The queries, keys and values of self-attention, side by side."""
        matrix = np.concatenate([self._weights(f"{block}.{_SELF}.{part}") for part in "qkv"])
        return self._graph.linear(self._graph.rotated(self._normed(f"{block}.layer.0.layer_norm")), matrix)

    def _projector(self, norm: str) -> Callable[[str], str]:
        inputs = self._graph.rotated(self._normed(norm))
        return lambda name: self._graph.linear(inputs, self._weights(name))

    def _add(self, rows: str, name: str, floor: float | None = None) -> None:
        change = self._graph.linear(self._graph.quantized(rows, floor), self._weights(name))
        self._states = self._graph.op("Add", self._states, change)

    def _normed(self, norm: str) -> str:
        epsilon = self._config["layer_norm_epsilon"]
        return self._graph.op("RMSNormalization", self._states, self._weights(norm), epsilon=epsilon)
