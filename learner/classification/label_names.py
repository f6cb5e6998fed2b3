"""Reads labels' names as words. A label column that was sorted alone may leave only the names to tell."""

import math
import re
from collections import Counter, defaultdict

from everlearn.classification.classifier import Rows

_STEM = 5  # letters
_MIN_ROWS, _MIN_SHARE = 3, 0.3  # of a label's rows, that use a word of some name
_TIMES_BETTER = 2


def spaced(label: str) -> str:
    """Writes `trackParcel` or `track_parcel` as words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label))).lower() or label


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
