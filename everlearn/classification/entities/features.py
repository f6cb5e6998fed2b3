"""What the tagger reads: each word's states in the frozen encoder, and how the word is written."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from everlearn.classification.words import Span, word_spans
from everlearn.nn.encoder import Encoder, Tokens, in_half

MAX_CHARS = 5_000  # entities are not looked for past this
_MAX_WORDS = 256  # of a passage. Far more words than tokens means a script that the backbone can't read
_MAX_DIGITS = 5
SHAPES = 2 * (_MAX_DIGITS + 5)
_SENTENCE_ENDS = ".!?\n。！？"


class Passage(NamedTuple):
    """The words of a text, or of a part of a long one, that the encoder has read together."""

    words: list[Span]  # their places in the whole text
    states: Tensor  # [words, features], in half precision
    shapes: Tensor  # [words]


def passages_of(encoder: Encoder, text: str, tokens: Tokens, check: Callable[[], None]) -> list[Passage]:
    """Gives the passages of an encoded text. Only one that was too long for the encoder is encoded again."""
    if tokens.offsets is not None and len(text) <= MAX_CHARS:
        return list(_passages(text, 0, tokens))
    passages: list[Passage] = []
    for start, end in _parts(encoder, text[:MAX_CHARS]):
        check()
        passages += _passages(text[start:end], start, encoder.encode_tokens([text[start:end]])[1][0])
    return passages


def _parts(encoder: Encoder, text: str) -> Iterator[Span]:
    """Cuts a text into parts that fit the encoder, after a sentence or else at a space."""
    offsets = encoder.pretrained.tokenizer.encode(text, add_special_tokens=False).offsets
    room = encoder.max_tokens * 7 // 8  # a part may get a few more tokens by itself
    first = 0
    while first < len(offsets):
        last = min(first + room, len(offsets))
        if last < len(offsets):
            ends = {at: offsets[at - 1][1] for at in range(first + room // 2, last + 1)}
            spaced = [at for at, end in ends.items() if text[end : end + 1].isspace()] or list(ends)
            last = max(spaced, key=lambda at: (text[ends[at] - 1] in _SENTENCE_ENDS, at))
        yield offsets[first][0], offsets[last - 1][1]
        first = last


def _passages(text: str, shift: int, tokens: Tokens) -> Iterator[Passage]:
    """Gives each word the mean of the tokens that it touches. Yields nothing for a text with no words."""
    if not (words := word_spans(text)[:_MAX_WORDS]) or not tokens.offsets:
        return
    places, offsets = np.array(words), np.array(tokens.offsets)
    touches = (offsets[:, 0] < places[:, 1:]) & (offsets[:, 1] > places[:, :1])
    weights = torch.from_numpy((touches / touches.sum(1, keepdims=True).clip(1)).astype(np.float32))
    states = weights @ tokens.states.transpose(0, 1).flatten(1).float().cpu()
    yield Passage(
        [(start + shift, end + shift) for start, end in words],
        in_half(states),
        torch.tensor([_shape(text, *word) for word in words]),
    )


def _shape(text: str, start: int, end: int) -> int:
    """Numbers a word's case, its count of digits and the space before it, which many encoders don't see."""
    word = text[start:end]
    if word.isdecimal():
        form = min(len(word), _MAX_DIGITS) - 1
    else:
        form = _MAX_DIGITS + [word.islower(), word.istitle(), word.isupper(), word.isalpha(), True].index(
            True
        )
    return 2 * form + (start == 0 or text[start - 1].isspace())
