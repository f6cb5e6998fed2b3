"""T5 with its adapters, for training. It computes what `transformers` does, with far less work.

Texts lie end to end, so that only attention meets any padding, and rows with one prompt share its encoding.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from everlearn.generation.networks.decoders import Ids
from everlearn.nn.graphs import T5Graph


def _sent(array: Any, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


class _Texts:
    """Where each token lies among the packed tokens, and among the padded ones."""

    def __init__(self, texts: Sequence[Ids], keeps_padding: bool, device: torch.device) -> None:
        lengths = np.array(list(map(len, texts)))
        self.width = int(lengths.max())
        is_real = np.arange(self.width) < lengths[:, None]
        is_kept = is_real | keeps_padding
        ids, places = np.zeros(is_real.shape, np.int64), np.zeros(is_real.shape, np.int64)
        ids[is_real], places[is_kept] = np.concatenate(texts), np.arange(is_kept.sum())
        parts = ids[is_kept], places, np.flatnonzero(is_kept), places[is_real]
        self.ids, self.padded, self.packed, self.real = (_sent(one, device) for one in parts)
        self.mask = _sent(np.where(is_real, 0, -np.inf).astype(np.float32)[:, None, None], device)


class PackedT5:
    """Takes any config that `T5Graph` supports."""

    def __init__(
        self, config: Mapping[str, Any], tensors: Mapping[str, Tensor], adapters: Iterable[Any]
    ) -> None:
        self._config, self._tensors = config, tensors
        self._adapters = dict(zip(T5Graph.linear_layers(config), adapters, strict=True))
        self._words = tensors["shared.weight"]

    def states(self, prompts: Sequence[Ids], targets: Sequence[Ids], by_row: bool = False) -> Tensor:
        """Gives the state before each token of each target, one target after another.

        With `by_row`, every layer sees each row's own tokens, padded to one length.
        """
        device, start = self._words.device, self._config["decoder_start_token_id"]
        keys = [(at * by_row, *prompt) for at, prompt in enumerate(prompts)]
        distinct = {key: at for at, key in enumerate(dict.fromkeys(keys))}
        owners = _sent(np.array([distinct[key] for key in keys]), device)
        read = _Texts([key[1:] for key in distinct], by_row, device)
        written = _Texts([[start, *target[:-1]] for target in targets], by_row, device)
        return self._decoded(written, self._encoded(read), read.padded[owners], read.mask[owners])[
            written.real
        ]

    def _encoded(self, texts: _Texts) -> Tensor:
        states, bias = self._words[texts.ids], self._position_bias("encoder", texts.width) + texts.mask
        for number in range(self._config["num_layers"]):
            states = self._self_attention(states, f"encoder.block.{number}.layer.0", texts, bias)
            states = self._feed_forward(states, f"encoder.block.{number}.layer.1")
        return self._normed(states, "encoder.final_layer_norm")

    def _decoded(self, texts: _Texts, memory: Tensor, places: Tensor, mask: Tensor) -> Tensor:
        states, bias = self._words[texts.ids], self._position_bias("decoder", texts.width)
        bias = bias + torch.full_like(bias, -torch.inf).triu(1)
        for number in range(self._config["num_decoder_layers"]):
            layer = f"decoder.block.{number}.layer"
            states = self._self_attention(states, f"{layer}.0", texts, bias)
            asking = self._normed(states, f"{layer}.1.layer_norm")
            states = states + self._attention(
                f"{layer}.1.EncDecAttention", asking, texts, memory, places, mask
            )
            states = self._feed_forward(states, f"{layer}.2")
        return self._normed(states, "decoder.final_layer_norm")

    def _self_attention(self, states: Tensor, layer: str, texts: _Texts, bias: Tensor) -> Tensor:
        normed = self._normed(states, f"{layer}.layer_norm")
        return states + self._attention(f"{layer}.SelfAttention", normed, texts, normed, texts.padded, bias)

    def _attention(
        self, name: str, states: Tensor, texts: _Texts, memory: Tensor, places: Tensor, bias: Tensor
    ) -> Tensor:
        def in_heads(rows: Tensor, part: str, padded: Tensor) -> Tensor:
            projected = self._linear(rows, f"{name}.{part}").index_select(0, padded.flatten())
            return projected.view(*padded.shape, self._config["num_heads"], -1).transpose(1, 2)

        queries = in_heads(states, "q", texts.padded)
        keys, values = in_heads(memory, "k", places), in_heads(memory, "v", places)
        output = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=1.0)
        by_token = output.transpose(1, 2).reshape(texts.padded.numel(), -1)
        return self._linear(by_token.index_select(0, texts.packed), f"{name}.o")

    def _feed_forward(self, states: Tensor, layer: str) -> Tensor:
        normed, name = self._normed(states, f"{layer}.layer_norm"), f"{layer}.DenseReluDense"
        if self._config["is_gated_act"]:
            gate = functional.gelu(self._linear(normed, f"{name}.wi_0"), approximate="tanh")
            wide = gate * self._linear(normed, f"{name}.wi_1")
        else:
            wide = self._linear(normed, f"{name}.wi").relu_()
        return states + self._linear(wide, f"{name}.wo")

    def _linear(self, rows: Tensor, name: str) -> Tensor:
        adapter = self._adapters[name]
        change: Tensor = adapter.up(adapter.down(adapter.dropout(rows)))
        return torch.addmm(change, rows, self._tensors[f"{name}.weight"].T)

    def _normed(self, states: Tensor, name: str) -> Tensor:
        gain = self._tensors[f"{name}.weight"]
        return functional.rms_norm(states, gain.shape, gain, self._config["layer_norm_epsilon"])

    def _position_bias(self, side: str, width: int) -> Tensor:
        table = self._tensors[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        places = np.arange(width)
        buckets = T5Graph.position_buckets(self._config, side, places - places[:, None])
        return table[_sent(buckets, table.device)].permute(2, 0, 1)[None].contiguous()
