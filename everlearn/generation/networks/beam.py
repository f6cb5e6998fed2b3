"""Beam search for many acts at once, over any backbone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

_PRUNING_MARGIN = 4.0  # a sentence this far below its act's best, in log-probability, is dropped
_NEAR_TIE = 2e-4  # far more than rounding moves a score from one batch to another

ActT = TypeVar("ActT")


class Decoding(Protocol):
    """A network's state while it decodes. It starts with one empty sentence for each act."""

    end: int
    max_tokens: list[int]  # for each act

    def next_tokens(self, count: int) -> tuple[Tensor, Tensor]:
        """For each open sentence, the log-probabilities and the ids of its likeliest next tokens."""

    def follow(self, act: int, state: Any, token: int) -> Any:
        """A sentence's state after one more token, or False to refuse the token. It starts as None."""

    def extend(self, parents: list[int], tokens: list[int]) -> None:
        """Goes on with these sentences, each longer by its token."""


class _Sentence(NamedTuple):
    score: float
    tokens: tuple[int, ...]
    state: Any
    parent: int


@dataclass
class _Beam:
    open: list[_Sentence] = field(default_factory=lambda: [_Sentence(0.0, (), None, 0)])
    ended: list[tuple[float, tuple[int, ...]]] = field(default_factory=list)
    had_near_tie: bool = False


@torch.inference_mode()
def beam_search(
    start: Callable[[Sequence[ActT]], Decoding], acts: Sequence[ActT], width: int, check: Callable[[], None]
) -> list[list[tuple[int, ...]]]:
    """Finds for each act up to `width` sentences, best per token first. A width of 1 is greedy.

    Rounding differs with a batch's size, so an act whose search met a near tie is searched again alone.
    That gives each act the same sentences in any batch. `check` is called for each token, and may raise.
    """
    beams = _search(start(acts), len(acts), width, check)
    if len(acts) > 1:
        beams = [
            _search(start([act]), 1, width, check)[0] if beam.had_near_tie else beam
            for act, beam in zip(acts, beams, strict=True)
        ]
    return [[tokens for _, tokens in beam.ended] for beam in beams]


def _search(decoding: Decoding, count: int, width: int, check: Callable[[], None]) -> list[_Beam]:
    """Searches until every beam is empty. A sentence that ends keeps its place, so a beam narrows."""
    beams = [_Beam() for _ in range(count)]
    while True:
        check()
        scores, tokens = (part.tolist() for part in decoding.next_tokens(2 * width + 2))
        first = 0
        for act, beam in enumerate(beams):
            options = [
                (sentence.score + score, row, token, sentence)
                for row, sentence in enumerate(beam.open, first)
                for score, token in zip(scores[row], tokens[row], strict=True)
            ]
            first += len(beam.open)
            _advance(beam, sorted(options, reverse=True), decoding, act, width)
        still_open = [sentence for beam in beams for sentence in beam.open]
        if not still_open:
            break
        decoding.extend([one.parent for one in still_open], [one.tokens[-1] for one in still_open])
    for beam in beams:
        beam.ended.sort(reverse=True)
        beam.had_near_tie |= any(a - b < _NEAR_TIE for (a, _), (b, _) in pairwise(beam.ended))
    return beams


def _advance(
    beam: _Beam, options: list[tuple[float, int, int, _Sentence]], decoding: Decoding, act: int, width: int
) -> None:
    room = width - len(beam.ended)
    kept: list[_Sentence] = []
    for score, row, token, sentence in options:
        if score == -torch.inf or (state := decoding.follow(act, sentence.state, token)) is False:
            continue
        if kept:
            threshold = kept[-1].score if len(kept) == room else kept[0].score - _PRUNING_MARGIN
            beam.had_near_tie |= abs(score - threshold) < _NEAR_TIE
            if len(kept) == room or score < threshold:
                break
        kept.append(_Sentence(score, (*sentence.tokens, token), state, row))
    beam.open = []
    for sentence in kept:
        if sentence.tokens[-1] == decoding.end:
            beam.ended.append((sentence.score / len(sentence.tokens), sentence.tokens[:-1]))
        elif len(sentence.tokens) < decoding.max_tokens[act]:
            beam.open.append(sentence)
