"""A permutation test of whether a file's two columns belong together, and a measure of texts for it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.core.text import UNSPACED, folded

MAX_ROWS = 400  # more would only cost time
MIN_ROWS = 12  # with fewer, sound rows too may fail the test

_MAX_SHUFFLES = 1_000
_STRICTER_FROM = 60  # rows: with more, sound ones are so far from chance that the test can ask for more
_GRAM = 4
_MAX_CHARACTERS = 2_000

# Measures how well the rows fit, if row `i` had the second column of row `order[i]`.
Statistic = Callable[[Tensor], Tensor]


def beats_chance(statistic: Statistic, rows: int, level: float = 0.01) -> bool:
    """Tells whether the rows fit better than all but `level` of their shuffles."""
    draws = torch.Generator().manual_seed(0)
    observed = statistic(torch.arange(rows)).item()
    level = max(level * min(1, _STRICTER_FROM / rows), 1 / _MAX_SHUFFLES)
    shuffles = min(round(3 / level), _MAX_SHUFFLES)
    as_good = 1  # the rows as they are count as one shuffle
    for _ in range(shuffles - 1):
        as_good += statistic(torch.randperm(rows, generator=draws)).item() >= observed - 1e-4
        if as_good > round(level * shuffles):
            return False
    return True


def own_fit(fits: Tensor) -> Statistic:
    """Adds up how well each row fits its partner, from a square of every row's fit with every partner."""
    return lambda order: fits.gather(1, order[:, None]).sum()


def agreement(firsts: Tensor, seconds: Tensor) -> Statistic:
    """Measures how far rows that are alike in one column are alike in the other, from both similarities."""
    apart = firsts.clone().fill_diagonal_(0)
    return lambda order: (apart * seconds[order][:, order]).sum()


def overlaps(firsts: Sequence[str], seconds: Sequence[str], with_rare: bool = False) -> Tensor:
    """Gives the cosine of each first text with each second, by TF-IDF of character 4-grams.

    With `with_rare`, the grams that only one text has count toward its length.
    """
    grams = [_grams(text) for text in (*firsts, *seconds)]
    counts = Counter(gram for text in grams for gram in text)
    # A gram that only one text has adds to no overlap.
    columns = {gram: at for at, gram in enumerate(gram for gram, count in counts.items() if count > 1)}
    vectors = torch.zeros(len(grams), len(columns))
    for vector, text in zip(vectors, grams, strict=True):
        vector[[columns[gram] for gram in text if gram in columns]] = 1
    weights = torch.tensor([math.log(1 + len(grams) / counts[gram]) for gram in columns])
    rare = torch.tensor([sum(gram not in columns for gram in text) * with_rare for text in grams])
    unshared = math.log(1 + len(grams) / 2) * rare.sqrt()[:, None]
    vectors = functional.normalize(torch.cat([vectors * weights, unshared], 1), dim=1)[:, :-1]
    return vectors[: len(firsts)] @ vectors[len(firsts) :].T


def _grams(text: str) -> list[str]:
    text = folded(text[:_MAX_CHARACTERS])
    words = (f" {word} " for word in re.findall(rf"[^\W_{UNSPACED}]+", text))
    grams = {word[at : at + _GRAM] for word in words for at in range(max(len(word) - _GRAM, 0) + 1)}
    # Scripts with no spaces have words of about two characters.
    return sorted(grams.union(re.findall(rf"(?=([{UNSPACED}]{{2}}))", text)))
