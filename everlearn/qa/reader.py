"""Cuts a question and its passage into windows, and runs a pretrained reader over them."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from everlearn.nn.device import batch_scale, in_bf16
from everlearn.nn.encoder import TOKENS_AT_ONCE, batches_by_length
from everlearn.nn.pretrained import Pretrained
from everlearn.nn.span_heads import span_layer, span_states
from everlearn.qa.example import QaExample

_WINDOW, _OVERLAP, _QUESTION = 384, 64, 64  # in tokens
_TRAINING_WINDOW = 176  # around the answer: less than half the cost, with the hard negatives still in it
# A passage is tokenized a part at a time. A cut before the space between two words changes no token.
_PART = re.compile(r".{1,8000}(?:\Z|(?<=\S)(?= \S))|.{1,8000}", re.DOTALL)

_Token = tuple[int, tuple[int, int]]  # its id and its characters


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

    def windows(self, example: QaExample) -> Iterator[Window]:
        """Covers the whole passage with overlapping windows, made as they are needed."""
        question, tokens = self._question_ids(example), self._passage_tokens(example)
        room = self._room(question, _WINDOW)
        overlap = min(_OVERLAP, room // 2)
        kept: list[_Token] = []
        while new := list(islice(tokens, room - len(kept))):
            yield self._window(question, kept + new)
            kept = (kept + new)[room - overlap :]

    def gold(self, example: QaExample) -> Gold | None:
        """Cuts one short window with the answer somewhere in it. None if no window can hold the answer."""
        question, tokens = self._question_ids(example), list(self._passage_tokens(example))
        room = self._room(question, _TRAINING_WINDOW)
        if not example.answers:
            return Gold(self._window(question, tokens[:room]), 0, 0)
        answer = example.answers[0]
        inside = [
            at for at, (_, chars) in enumerate(tokens) if chars[1] > answer.start and chars[0] < answer.end
        ]
        if not inside or inside[-1] - inside[0] >= room:
            return None
        at = random.Random(example.question).randint(inside[-1] + 1 - room, inside[0])
        at = max(min(at, len(tokens) - room), 0)
        window = self._window(question, tokens[at : at + room])
        return Gold(window, inside[0] - at + window.passage.start, inside[-1] - at + window.passage.start)

    def states(self, windows: Sequence[Window]) -> Iterator[tuple[int, Tensor]]:
        """Yields each window's index and final states, batch by batch, in no set order."""
        # A graph gains nothing from two full windows at once, and long work can pause only between batches.
        tokens = (
            2 * _WINDOW - 1 if self.pretrained.graph else TOKENS_AT_ONCE * batch_scale(self.pretrained.device)
        )
        for batch in batches_by_length([len(window.ids) for window in windows], tokens):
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

    def _question_ids(self, example: QaExample) -> list[int]:
        """Tokenizes the question. A long one is cut."""
        longest = min(_QUESTION, self.pretrained.max_tokens // 4)
        question = self.pretrained.tokenizer.encode(
            example.question[: 64 * longest], add_special_tokens=False
        )
        ids: list[int] = question.ids[:longest]
        return ids

    def _passage_tokens(self, example: QaExample) -> Iterator[_Token]:
        for part in _PART.finditer(example.context):
            encoded, at = self.pretrained.tokenizer.encode(part[0], add_special_tokens=False), part.start()
            yield from zip(
                encoded.ids, [(at + start, at + end) for start, end in encoded.offsets], strict=True
            )

    def _room(self, question: list[int], window: int) -> int:
        specials: int = self._probe.sequence_ids.count(None)
        return min(window, self.pretrained.max_tokens) - len(question) - specials

    def _window(self, question: list[int], passage: list[_Token]) -> Window:
        ids: list[int] = []
        types: list[int] = []
        texts = {0: question, 1: [token for token, _ in passage]}
        start = 0
        probe = self._probe
        for token, kind, sequence in zip(probe.ids, probe.type_ids, probe.sequence_ids, strict=True):
            if sequence == 1 and sequence in texts:
                start = len(ids)
            part = [token] if sequence is None else texts.pop(sequence, [])
            ids += part
            types += [kind] * len(part)
        return Window(ids, types, slice(start, start + len(passage)), [chars for _, chars in passage])
