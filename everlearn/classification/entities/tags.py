"""The BIOES scheme: a word is outside any span, or it begins, is inside, ends or is a span of some class."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from everlearn.core.episodes import Array

OUTSIDE = 0
POSITIONS = 4
_BEGIN, _INSIDE, _END, _SINGLE = range(POSITIONS)


class Tagged(NamedTuple):
    """A span of words."""

    words: range
    column: int  # its class
    score: float = 1.0


def tags_of(spans: Iterable[Tagged], length: int) -> list[int]:
    """Tags each word. Of spans that overlap, the longest is kept."""
    tags = [OUTSIDE] * length
    for words, column, _ in sorted(spans, key=lambda span: -len(span.words)):
        if not any(tags[words.start : words.stop]):
            tags[words.start : words.stop] = _tags_inside(len(words), column)
    return tags


def best_spans(log_probs: Array) -> list[Tagged]:
    """Finds the likeliest tags that make whole spans, by Viterbi. A span scores as its weakest word."""
    outside = log_probs[:, OUTSIDE].tolist()
    begin, inside, end, single = log_probs[:, 1:].reshape(len(log_probs), -1, POSITIONS).transpose(2, 0, 1)
    closed = 0.0  # the best path that has no span open
    opened = np.full(begin.shape[1], -np.inf)  # and, for each class, the best that has one open
    starts = np.zeros(begin.shape[1], int)
    last: list[tuple[int, int | None]] = []  # how the closed path to each word ends: its start and its class
    for at in range(len(log_probs)):
        ending, beginning, continuing = opened + end[at], closed + begin[at], opened + inside[at]
        long, short = int(ending.argmax()), int(single[at].argmax())
        closed, start, column = max(
            [
                (closed + outside[at], at, None),
                (closed + single[at, short], at, short),
                (ending[long], int(starts[long]), long),
            ],
            key=lambda path: path[0],
        )
        last.append((start, column))
        starts[beginning > continuing] = at
        opened = np.maximum(beginning, continuing)

    spans, stop = [], len(log_probs)
    while stop:
        start, column = last[stop - 1]
        if column is not None:
            own = (log_probs[at, tag] for at, tag in enumerate(_tags_inside(stop - start, column), start))
            spans.append(Tagged(range(start, stop), column, math.exp(min(own))))
        stop = start
    return spans[::-1]


def _tags_inside(length: int, column: int) -> list[int]:
    positions = [_SINGLE] if length == 1 else [_BEGIN, *[_INSIDE] * (length - 2), _END]
    return [1 + POSITIONS * column + position for position in positions]
