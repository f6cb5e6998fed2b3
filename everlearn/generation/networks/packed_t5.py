"""T5 with its adapters, for training. It computes what `transformers` does, with far less work.

Texts lie end to end, so that only attention meets any padding, and rows with one prompt share its encoding.
On a CPU the frozen layers run in 8 bits, as they do when served. The adapters stay in float32.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from everlearn.generation.networks.decoders import Ids
from everlearn.nn.graphs import FrozenLinear, T5Graph


def _sent(array: Any, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, 1) if len(parts) > 1 else parts[0]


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
        self,
        config: Mapping[str, Any],
        tensors: Mapping[str, Tensor],
        adapters: Iterable[Any],
        in_8_bits: bool,
    ) -> None:
        self._config, self._tensors = config, tensors
        self._adapters = dict(zip(T5Graph.linear_layers(config), adapters, strict=True))
        self._words = tensors["shared.weight"]
        layers = (tensors[f"{name}.weight"] for name in self._adapters)
        self.in_8_bits = in_8_bits and all(map(FrozenLinear.supports, layers))
        self._frozen: dict[tuple[str, ...], FrozenLinear] = {}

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
            name = f"{layer}.1.EncDecAttention"
            queries = self._linear(self._normed(states, f"{layer}.1.layer_norm"), f"{name}.q")
            keys, values = self._in_heads(self._linear(memory, f"{name}.k", f"{name}.v"), places)
            states = states + self._attention(
                name, texts, *self._in_heads(queries, texts.padded), keys, values, mask
            )
            states = self._feed_forward(states, f"{layer}.2")
        return self._normed(states, "decoder.final_layer_norm")

    def _self_attention(self, states: Tensor, layer: str, texts: _Texts, bias: Tensor) -> Tensor:
        normed = self._normed(states, f"{layer}.layer_norm")
        name = f"{layer}.SelfAttention"
        projected = self._linear(normed, *(f"{name}.{part}" for part in "qkv"))
        return states + self._attention(name, texts, *self._in_heads(projected, texts.padded), bias)

    def _in_heads(self, rows: Tensor, padded: Tensor) -> tuple[Tensor, ...]:
        """Pads packed rows, and gives [texts, heads, tokens, part] for each projection that they hold."""
        sizes = self._config["num_heads"], self._config["d_kv"]
        return (
            rows.index_select(0, padded.flatten())
            .view(*padded.shape, -1, *sizes)
            .permute(2, 0, 3, 1, 4)
            .unbind()
        )

    def _attention(self, name: str, texts: _Texts, *inputs: Tensor) -> Tensor:
        queries, keys, values, bias = inputs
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

    def _linear(self, rows: Tensor, *names: str) -> Tensor:
        """Runs layers on the same rows. Their outputs lie side by side."""
        weights = [self._tensors[f"{name}.weight"] for name in names]
        changes = [one.up(one.down(one.dropout(rows))) for one in map(self._adapters.__getitem__, names)]
        if not self.in_8_bits:
            return _joined([change.addmm(rows, one.T) for change, one in zip(changes, weights, strict=True)])
        return self._frozen.setdefault(names, FrozenLinear(*weights))(rows) + _joined(changes)

    def _normed(self, states: Tensor, name: str) -> Tensor:
        gain = self._tensors[f"{name}.weight"]
        return functional.rms_norm(states, gain.shape, gain, self._config["layer_norm_epsilon"])

    def _position_bias(self, side: str, width: int) -> Tensor:
        table = self._tensors[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        places = np.arange(width)
        buckets = T5Graph.position_buckets(self._config, side, places - places[:, None])
        return table[_sent(buckets, table.device)].permute(2, 0, 1)[None].contiguous()
