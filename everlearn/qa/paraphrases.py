"""Judges whether a question asks the same as a stored one.

Vectors alone can't: "raise my limit" is nearer to "lower my limit" than to most of its own paraphrases. So
an entailment model reads both questions, each way round.
"""

import math
import re
from collections.abc import Sequence

from everlearn.qa.judges import Judges
from everlearn.qa.library import encode_texts

NEAR = 0.45  # the cosine below which the entailment model's opinion is noise
_CHARS_READ = 250
# English's interrogatives, at a clause's start, by the sort of answer that they call for.
_ASKED_FOR = re.compile(
    r"(?:^|[.,;:?!] |\band )(?:(?P<time>when|what time|how (?:long|soon|late|early|quickly))"
    r"|(?P<amount>how (?:much|many))|(?P<place>where)|(?P<reason>why)|(?P<person>who)"
    r"|(?P<way>how (?:do|can|to|should)))\b",
    re.IGNORECASE,
)


def second_cosines(judges: Judges, asked: str, stored: Sequence[str]) -> list[float]:
    """Compares by another encoder, whose mistakes are not the first one's. The prefix is E5's."""
    if judges.second_encoder is None:
        return [0.0] * len(stored)
    vectors = encode_texts(judges.second_encoder, [f"query: {_as_question(one)}" for one in (asked, *stored)])
    return [float(vectors[0] @ vector) for vector in vectors[1:]]


def paraphrase_chance(judges: Judges, asked: str, stored: str, cosine: float) -> float:
    """Scores from 0 to 1. A `cosine` of 1 stands for the very same question.

    With no entailment model, only questions in nearly the same words match.
    """
    if cosine >= 1:
        return 1.0
    entailed, contradicted = 0.0, 0.0 if cosine < NEAR else 0.45
    if cosine >= NEAR and judges.entailment:
        pair = _as_question(asked), _as_question(stored)
        both = judges.entailment.infer(*pair), judges.entailment.infer(*pair[::-1])
        entailed, contradicted = (sum(each) / 2 for each in zip(*both, strict=True))
    against = 3 * contradicted + 2.5 * _ask_for_other_things(asked, stored)
    return 1 / (1 + math.exp(3.2 - 5 * cosine - 2 * entailed + against))


def _ask_for_other_things(*questions: str) -> bool:
    """Tells "When is breakfast?" from "Where is breakfast?", which the entailment model takes for one."""
    one, other = (
        {match.lastgroup for match in _ASKED_FOR.finditer(text[:_CHARS_READ])} for text in questions
    )
    # How to do a thing, and where, are often one question.
    return bool(one and other) and one.isdisjoint(other) and one | other != {"place", "way"}


def _as_question(text: str) -> str:
    return " ".join(text[:_CHARS_READ].split())
