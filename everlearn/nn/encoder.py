"""Turns texts into vectors, with a pretrained encoder."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from everlearn.nn.device import in_bf16
from everlearn.nn.pretrained import Pretrained

MAX_TOKENS = 128
_MAX_CHARS = 4_000  # of each end: far more than MAX_TOKENS need, and quick to tokenize
TOKENS_AT_ONCE = 1_024


class Encoding(NamedTuple):
    """Texts' vectors. They are in half precision, as stored, so that fresh and cached ones are equal."""

    pooled: Tensor  # [texts, 3, width]
    states: list[Tensor]  # each text's [tokens, width] at the middle one of the three depths


class Encoder:
    """Mean-pools a third of the way up, two thirds, and at the top: together they beat the top alone."""

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained
        self.depths = pretrained.depths
        self.name = f"pooled-1:{pretrained.cache_key}"  # change the number with what `encode` computes

    def token_ids(self, text: str) -> list[int]:
        """Tokenizes a text. A long one keeps its start and its end, where a review's verdict often is."""
        if len(text) > 2 * _MAX_CHARS:
            text = f"{text[:_MAX_CHARS]} {text[-_MAX_CHARS:]}"
        ids: list[int] = self.pretrained.tokenizer.encode(text).ids or [0]
        half = min(MAX_TOKENS, self.pretrained.max_tokens) // 2
        return ids if len(ids) <= 2 * half else ids[:half] + ids[-half:]

    def pool(self, ids: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Runs one batch through torch, with gradients. Gives the pooled layers and the middle states."""
        inputs = self.pretrained.inputs(ids)
        with in_bf16(self.pretrained.device):
            layers = self.pretrained.network(**inputs, output_hidden_states=True).hidden_states
        pooled = [mean_over_tokens(layers[depth].float(), inputs["attention_mask"]) for depth in self.depths]
        return torch.stack(pooled, 1), layers[self.depths[1]]

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Encoding:
        ids = [self.token_ids(text) for text in texts]
        by_index: dict[int, tuple[Tensor, Tensor]] = {}
        for batch in batches_by_length([len(row) for row in ids]):
            by_index.update(zip(batch, self._encode_batch([ids[index] for index in batch]), strict=True))
        pooled, states = zip(*(by_index[index] for index in range(len(ids))), strict=True)
        return Encoding(torch.stack(pooled), list(states))

    def _encode_batch(self, ids: Sequence[list[int]]) -> list[tuple[Tensor, Tensor]]:
        if graph := self.pretrained.graph:
            texts = torch.stack(graph.states(ids)).split(list(map(len, ids)), 1)
            return [(text.mean(1).half(), text[1].half()) for text in texts]
        pooled, states = self.pool(ids)
        return [(_in_half(pooled[at]), _in_half(states[at, : len(text)])) for at, text in enumerate(ids)]


def _in_half(states: Tensor) -> Tensor:
    """Some families have a few features beyond half precision's range, which would become infinite."""
    largest = torch.finfo(torch.half).max
    return states.half().clamp(-largest, largest)


def mean_over_tokens(states: Tensor, mask: Tensor) -> Tensor:
    weights = mask.to(states.dtype) / mask.sum(1, keepdim=True)
    return (weights[:, None] @ states)[:, 0]


def batches_by_length(lengths: Sequence[int], tokens: int = TOKENS_AT_ONCE) -> Iterator[list[int]]:
    """Yields batches of indices, of similar lengths and within a token budget, so that little is padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        if batch and (length * (len(batch) + 1) > tokens or length > 1.5 * lengths[batch[0]] + 8):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
