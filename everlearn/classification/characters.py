"""Character n-grams as features. They survive typing errors, and tell emoji apart where a tokenizer can't."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# Stored heads depend on all that is in this file.
BUCKETS = 512
_MAX_CHARS = 300
_UNIT = re.compile(r"\w+|[^\w\s\ufe0f]")  # a word or a symbol, less the mark that only picks an emoji's style
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def spaced_units(text: str) -> str:
    return f" {' '.join(_UNIT.findall(text[:_MAX_CHARS].casefold()))} "


def character_features(texts: Sequence[str]) -> Tensor:
    """Hashes each text's 3-grams and 4-grams into a signed vector of unit length."""
    spaced = list(map(spaced_units, texts))
    codes = np.frombuffer("".join(spaced).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), list(map(len, spaced)))
    signs = np.zeros((2, len(texts), BUCKETS), np.float32)
    hashes, is_inside = codes * _MIXER, np.ones(len(codes), bool)
    for size in (2, 3, 4):
        if size > 2:  # an n-gram may start or end with a space, but not span one
            is_inside = is_inside & (codes[size - 2 :] != ord(" "))
        hashes, is_inside = ((hashes ^ hashes >> 29)[:-1] + codes[size - 1 :]) * _MIXER, is_inside[:-1]
        if size > 2:
            kept = hashes[is_inside]
            signs[kept >> 63, owners[: len(hashes)][is_inside], (kept >> 40) % BUCKETS] = 1
    return functional.normalize(torch.from_numpy(signs[0] - signs[1]), dim=1)
