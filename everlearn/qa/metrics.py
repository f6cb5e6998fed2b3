"""SQuAD's token F1."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from everlearn.core.text import UNSPACED

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_f1(answer: str, references: Sequence[str]) -> float:
    """Scores from 0 to 1, against the best reference. With no reference, only the empty answer is right."""
    if not answer or not references:
        return float(not answer and not references)
    return max(_f1(_words(answer), _words(reference)) for reference in references)


def _words(text: str) -> Counter[str]:
    spaced = re.sub(f"[{UNSPACED}]", r" \g<0> ", text.lower().translate(_NO_PUNCTUATION))
    return Counter(word for word in spaced.split() if word not in ("a", "an", "the"))


def _f1(found: Counter[str], wanted: Counter[str]) -> float:
    size = found.total() + wanted.total()
    return 2 * (found & wanted).total() / size if size else 1.0
