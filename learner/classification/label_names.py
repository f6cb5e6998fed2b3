"""Reads labels' names as words, which help to fit small labels, and show a column that was sorted alone."""

import math
import re
from collections import Counter, defaultdict

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import Rows, pooled_rows
from everlearn.core.episodes import Vectors
from everlearn.nn.encoder import Encoder

_STEM = 5  # letters
_MIN_ROWS, _MIN_SHARE = 3, 0.3  # of a label's rows, that use a word of some name
_TIMES_BETTER = 2
_SMALL_LABEL, _MAX_NAMES = 20, 2_000  # a name adds nothing to more rows


def spaced(label: str) -> str:
    """Writes `trackParcel` or `track_parcel` as words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label))).lower() or label


def fitting_names(rows: Rows, encoder: Encoder, vectors: Vectors) -> dict[str, Tensor]:
    """Gives the pooled layers of small labels' names that are like their own rows, as a mere code is not."""
    sizes = Counter(row.example.label for row in rows)
    small = [label for label, size in sizes.items() if size <= _SMALL_LABEL][:_MAX_NAMES]
    if len(small) < 2:
        return {}
    places = {label: place for place, label in enumerate(small)}
    rows = [row for row in rows if row.example.label in places]
    tops = pooled_rows(encoder, rows, vectors)[:, -1].float()
    owners = torch.tensor([places[row.example.label] for row in rows])
    means = functional.normalize(
        tops.new_zeros(len(small), tops.shape[1]).index_add(0, owners, tops - tops.mean(0))
    )
    names = encoder.encode(list(map(spaced, small))).pooled.float().cpu()
    likeness = (names[:, -1] - names[:, -1].mean(0)) @ means.T
    ranks = (likeness > likeness.diagonal()[:, None]).sum(1)
    return {label: names[at] for at, label in enumerate(small) if ranks[at] <= len(small) // 10}


def described_labels(rows: Rows) -> dict[str, str]:
    """Maps each label whose name's words mark one label's texts to that label, which should be itself."""
    sizes = Counter(row.example.label for row in rows)
    users: dict[str, Counter[str]] = defaultdict(Counter)  # of each stem: how many rows, by label
    for row in rows:
        for stem in _stems(row.example.text[:1000]):
            users[stem][row.example.label] += 1
    described = {}
    for name in sizes:
        fits, marked = defaultdict[str, float](float), set()
        for counts in (users[stem] for stem in _stems(spaced(name)) if stem in users):
            rarity = math.log(len(rows) / counts.total())
            for label, count in counts.items():
                fits[label] += rarity * count / (sizes[label] + 1)
            marked |= {
                one for one, count in counts.items() if count >= max(_MIN_ROWS, _MIN_SHARE * sizes[one])
            }
        if marked and sizes[name] >= _MIN_ROWS:
            best = max(sorted(marked), key=fits.__getitem__)
            described[name] = best if fits[best] > _TIMES_BETTER * fits[name] else name
    return described


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"[^\W\d_]{3,}", text.casefold())}
