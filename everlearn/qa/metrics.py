"""SQuAD's token F1 and exact match, and a stricter test of whether an answer is right."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from everlearn.core.text import UNSPACED, folded

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = ("a", "an", "the")
# A number keeps its marks and its sign: 1.5 is not 15, and £5 is not $5.
_TOKEN = re.compile(rf"[{UNSPACED}]|(?<![\w.])-?\d+(?:[.,:/]\d+)*|[^\W{UNSPACED}]+|[%$¢-¥\u20a0-\u20bf]")


def answer_f1(answer: str, references: Sequence[str]) -> float:
    """Scores from 0 to 1, against the best reference. With no reference, only the empty answer is right."""
    if not answer or not references:
        return float(not answer and not references)
    return max(_f1(_words(answer), _words(reference)) for reference in references)


def is_exact_match(answer: str, references: Sequence[str]) -> bool:
    """Tells whether it is a reference, but for case, punctuation and articles."""
    if not answer or not references:
        return not answer and not references
    return any(_normalized(answer) == _normalized(reference) for reference in references)


def holds_answer(answer: str, reference: str) -> bool:
    """Tells whether it has the reference's words in a row. F1 gives "14 days" half marks for "30 days"."""
    wanted = _tokens(reference)
    return f" {wanted} " in f" {_tokens(answer)} " if wanted else folded(reference) == folded(answer)


def _tokens(text: str) -> str:
    tokens = _TOKEN.findall(folded(text))
    return " ".join(tokens[1:] if len(tokens) > 1 and tokens[0] in _ARTICLES else tokens)


def _normalized(text: str) -> list[str]:
    spaced = re.sub(f"[{UNSPACED}]", r" \g<0> ", text.lower().translate(_NO_PUNCTUATION))
    return [word for word in spaced.split() if word not in _ARTICLES]


def _words(text: str) -> Counter[str]:
    return Counter(_normalized(text))


def _f1(found: Counter[str], wanted: Counter[str]) -> float:
    size = found.total() + wanted.total()
    return 2 * (found & wanted).total() / size if size else 1.0
