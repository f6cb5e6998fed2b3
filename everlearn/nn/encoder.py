"""Turns texts into vectors, with a pretrained encoder."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import torch
from torch import Tensor

from everlearn.nn.device import batch_scale, in_bf16
from everlearn.nn.pretrained import Pretrained

MAX_TOKENS = 128
_MAX_CHARS = 4_000  # of each end: far more than MAX_TOKENS need, and quick to tokenize
TOKENS_AT_ONCE = 1_024


class Encoding(NamedTuple):
    """Texts' vectors. They are in half precision, as stored, so that fresh and cached ones are equal."""

    pooled: Tensor  # [texts, 3, width]
    states: list[Tensor]  # each text's [tokens, width] at the middle one of the three depths


class Tokens(NamedTuple):
    """One text's tokens."""

    states: Tensor  # [3, tokens, width], at the three depths
    offsets: list[tuple[int, int]] | None  # in characters; None if the text was too long to be read whole


class Encoder:
    """Mean-pools a third of the way up, two thirds, and at the top: together they beat the top alone."""

    def __init__(self, pretrained: Pretrained, max_tokens: int = MAX_TOKENS) -> None:
        self._max_tokens = max_tokens
        self.pretrained = pretrained
        self.depths = pretrained.depths
        self.name = f"pooled-1:{pretrained.cache_key}"  # change the number with what `encode` computes

    @property
    def max_tokens(self) -> int:
        """How many tokens of a text are read."""
        return min(self._max_tokens, self.pretrained.max_tokens) // 2 * 2

    def token_ids(self, text: str) -> list[int]:
        """Tokenizes a text. A long one keeps its start and its end, where a review's verdict often is."""
        return self._tokenized(text)[0]

    def reads_whole(self, text: str) -> bool:
        return len(text.encode()) < self.max_tokens // 2 or self._tokenized(text)[1] is not None

    def pool(self, ids: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Runs one batch through torch, with gradients. Gives the pooled layers and the middle states."""
        pooled, layers = self._run(ids)
        return pooled, layers[1]

    def encode(self, texts: Sequence[str]) -> Encoding:
        return _in_order((at, pooled, middle) for at, pooled, middle, _ in self._encoded(texts))

    def encode_tokens(self, texts: Sequence[str]) -> tuple[Encoding, list[Tokens]]:
        """Also gives each token's states, from the same pass. They are large, so give it few texts."""
        encoded = sorted(self._encoded(texts), key=itemgetter(0))
        return _in_order(one[:3] for one in encoded), [one[3] for one in encoded]

    def _tokenized(self, text: str) -> tuple[list[int], list[tuple[int, int]] | None]:
        is_whole = len(text) <= 2 * _MAX_CHARS
        tokens = self.pretrained.tokenizer.encode(
            text if is_whole else f"{text[:_MAX_CHARS]} {text[-_MAX_CHARS:]}"
        )
        ids, half = tokens.ids or [0], self.max_tokens // 2
        if len(ids) > 2 * half:
            return ids[:half] + ids[-half:], None
        return ids, (tokens.offsets or [(0, 0)]) if is_whole else None

    def _run(self, ids: Sequence[list[int]]) -> tuple[Tensor, list[Tensor]]:
        inputs = self.pretrained.inputs(ids)
        with in_bf16(self.pretrained.device):
            hidden = self.pretrained.network(**inputs, output_hidden_states=True).hidden_states
        layers = [hidden[depth] for depth in self.depths]
        pooled = [mean_over_tokens(layer.float(), inputs["attention_mask"]) for layer in layers]
        return torch.stack(pooled, 1), layers

    def _encoded(self, texts: Sequence[str]) -> Iterator[tuple[int, Tensor, Tensor, Tokens]]:
        """Yields each text's index, pooled layers, middle states and tokens, shortest first."""
        ids, offsets = zip(*map(self._tokenized, texts), strict=True)
        tokens = TOKENS_AT_ONCE * batch_scale(self.pretrained.device)
        for batch in batches_by_length([len(row) for row in ids], tokens):
            for at, (pooled, middle, states) in zip(
                batch, self._encode_batch([ids[at] for at in batch]), strict=True
            ):
                yield at, pooled, middle, Tokens(states, offsets[at])

    @torch.no_grad()
    def _encode_batch(self, ids: Sequence[list[int]]) -> list[tuple[Tensor, Tensor, Tensor]]:
        if graph := self.pretrained.graph:
            texts = torch.stack(graph.states(ids)).split(list(map(len, ids)), 1)
            return [(text.mean(1).half(), text[1].half(), text) for text in texts]
        pooled, layers = self._run(ids)
        # Whole batches are converted. What is left for each text is a view, which starts no kernel.
        parts = zip(ids, in_half(pooled), in_half(layers[1]), torch.stack(layers, 1), strict=True)
        return [(vectors, middle[: len(own)], text[:, : len(own)]) for own, vectors, middle, text in parts]


def _in_order(encoded: Iterable[tuple[int, Tensor, Tensor]]) -> Encoding:
    _, pooled, states = zip(*sorted(encoded, key=itemgetter(0)), strict=True)
    return Encoding(torch.stack(pooled), list(states))


def in_half(states: Tensor) -> Tensor:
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
