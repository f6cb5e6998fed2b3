"""Cuts a question and its passage into windows, and runs a pretrained reader over them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from everlearn.nn.device import in_bf16
from everlearn.nn.encoder import batches_by_length
from everlearn.nn.pretrained import Pretrained
from everlearn.nn.span_heads import span_layer, span_states
from everlearn.qa.example import QaExample

_WINDOW, _OVERLAP, _QUESTION = 384, 64, 64  # in tokens
_TRAINING_WINDOW = 176  # around the answer: less than half the cost, with the hard negatives still in it


@dataclass(frozen=True)
class Window:
    """A question and a part of its passage, as one input to the reader."""

    ids: list[int]
    types: list[int]
    passage: slice  # of `ids`
    offsets: list[tuple[int, int]]  # each passage token's characters


class Gold(NamedTuple):
    """A window, and the answer's first and last token in it. Both are 0 where there is no answer."""

    window: Window
    start: int
    end: int


class SpanHead(NamedTuple):
    weight: Tensor  # [2, width], for the start and the end
    bias: Tensor

    def __call__(self, states: Tensor) -> Tensor:
        return torch.nn.functional.linear(states, self.weight, self.bias)


class Reader:
    """A pretrained network that scores each token as an answer's start and as its end."""

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained
        weights = pretrained.tensors or dict(pretrained.network.named_parameters())
        layer = span_layer(pretrained.config["model_type"])
        self.output = SpanHead(weights[f"{layer}.weight"], weights[f"{layer}.bias"])
        # Each family of models has its own special tokens around a pair of texts.
        self._probe = pretrained.tokenizer.encode("a", "b")

    def windows(self, example: QaExample) -> list[Window]:
        """Covers the whole passage with overlapping windows. A long question is cut."""
        question, ids, offsets = self._tokens(example)
        room = self._room(question, _WINDOW)
        overlap = min(_OVERLAP, room // 2)
        starts = range(0, max(len(ids) - overlap, 1), room - overlap) if ids else ()
        return [self._window(question, ids[at : at + room], offsets[at : at + room]) for at in starts]

    def gold(self, example: QaExample) -> Gold | None:
        """Cuts one short window with the answer somewhere in it. None if no window can hold the answer."""
        question, ids, offsets = self._tokens(example)
        room = self._room(question, _TRAINING_WINDOW)
        if not example.answers:
            return Gold(self._window(question, ids[:room], offsets[:room]), 0, 0)
        answer = example.answers[0]
        inside = [at for at, (start, end) in enumerate(offsets) if end > answer.start and start < answer.end]
        if not inside or inside[-1] - inside[0] >= room:
            return None
        at = random.Random(example.question).randint(inside[-1] + 1 - room, inside[0])
        at = max(min(at, len(ids) - room), 0)
        window = self._window(question, ids[at : at + room], offsets[at : at + room])
        return Gold(window, inside[0] - at + window.passage.start, inside[-1] - at + window.passage.start)

    def states(self, windows: Sequence[Window]) -> Iterator[tuple[int, Tensor]]:
        """Yields each window's index and final states, batch by batch, in no set order."""
        for batch in batches_by_length([len(window.ids) for window in windows]):
            ids, types = [windows[i].ids for i in batch], [windows[i].types for i in batch]
            yield from zip(batch, self._states(ids, types if self.pretrained.has_types else []), strict=True)

    def _states(self, ids: list[list[int]], types: list[list[int]]) -> Sequence[Tensor]:
        if graph := self.pretrained.graph:
            texts: Sequence[Tensor] = graph.states(ids, types)[-1].split(list(map(len, ids)))
            return texts
        with in_bf16(self.pretrained.device):
            padded = span_states(self.pretrained.network, self.pretrained.inputs(ids, types)).float()
        return [states[: len(text)] for states, text in zip(padded, ids, strict=True)]

    def losses(self, golds: Sequence[Gold]) -> Tensor:
        """Gives each example's cross-entropy, over the start and the end."""
        found = {}
        for index, states in self.states([gold.window for gold in golds]):
            log_probs = self.output(states).log_softmax(0)
            found[index] = -(log_probs[golds[index].start, 0] + log_probs[golds[index].end, 1])
        return torch.stack([found[index] for index in range(len(golds))])

    def _tokens(self, example: QaExample) -> tuple[list[int], list[int], list[tuple[int, int]]]:
        tokenizer = self.pretrained.tokenizer
        longest = min(_QUESTION, self.pretrained.max_tokens // 4)
        question = tokenizer.encode(example.question[: 64 * longest], add_special_tokens=False).ids[:longest]
        passage = tokenizer.encode(example.context, add_special_tokens=False)
        return question, passage.ids, passage.offsets

    def _room(self, question: list[int], window: int) -> int:
        specials: int = self._probe.sequence_ids.count(None)
        return min(window, self.pretrained.max_tokens) - len(question) - specials

    def _window(self, question: list[int], passage: list[int], offsets: list[tuple[int, int]]) -> Window:
        ids: list[int] = []
        types: list[int] = []
        texts = {0: question, 1: passage}
        start = 0
        probe = self._probe
        for token, kind, sequence in zip(probe.ids, probe.type_ids, probe.sequence_ids, strict=True):
            if sequence == 1 and sequence in texts:
                start = len(ids)
            part = [token] if sequence is None else texts.pop(sequence, [])
            ids += part
            types += [kind] * len(part)
        return Window(ids, types, slice(start, start + len(passage)), offsets)
