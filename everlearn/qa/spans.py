"""From start and end logits to spans of characters."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from everlearn.core.text import folded, is_edge

MAX_ANSWER_TOKENS = 50
_PER_WINDOW = 60


class Span(NamedTuple):
    logit: float
    start: int
    end: int


def window_spans(logits: Tensor, offsets: list[tuple[int, int]], context: str, skip: int = 0) -> list[Span]:
    """Finds a window's best spans. None starts or ends inside a word or a number: £12.50 is not £12."""
    trimmed = [_trimmed(start, end, context) for start, end in offsets]
    # Whether each token may start a span, and whether it may end one.
    clean = [[skip <= start < end and is_edge(context, at) for at in (start, end)] for start, end in trimmed]
    logits = logits.float().cpu().masked_fill(~torch.tensor(clean), -torch.inf)
    ends = torch.nn.functional.pad(logits[:, 1], (0, MAX_ANSWER_TOKENS - 1), value=-torch.inf)
    totals = (logits[:, :1] + ends.unfold(0, MAX_ANSWER_TOKENS, 1)).flatten()
    best = totals.topk(min(_PER_WINDOW, len(totals)))
    spans = []
    for logit, index in zip(best.values.tolist(), best.indices.tolist(), strict=True):
        first, length = divmod(index, MAX_ANSWER_TOKENS)
        if logit > -torch.inf:
            spans.append(Span(logit, trimmed[first][0], trimmed[first + length][1]))
    return spans


def distinct(spans: Iterable[Span], context: str) -> list[Span]:
    """Sorts spans best first, and keeps each text once, since overlapping windows find it twice."""
    by_text: dict[str, Span] = {}
    for span in sorted(spans, reverse=True):
        by_text.setdefault(folded(context[span.start : span.end]), span)
    return list(by_text.values())


def _trimmed(start: int, end: int, context: str) -> tuple[int, int]:
    token = context[start:end]
    start += len(token) - len(token.lstrip())
    return start, start + len(token.strip())
