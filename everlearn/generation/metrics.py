"""Slot error rate and BLEU-4, on templates, as Mi et al. (2020) define them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from sacrebleu.metrics.bleu import BLEU

from everlearn.generation.shapes import PLACEHOLDER, Shape, placeholders, placeholders_in

_WORD = re.compile(rf"{PLACEHOLDER.pattern}|\w+|\S")


def slot_error_rate(templates: Sequence[str], shapes: Sequence[Shape]) -> float | None:
    """Missing, repeated and extra values, as a percentage of those to be quoted. None if there are none."""
    errors = total = 0
    for template, shape in zip(templates, shapes, strict=True):
        wanted, spoken = placeholders(shape), placeholders_in(template)
        errors += (wanted - spoken).total() + (spoken - wanted).total()
        total += wanted.total()
    return 100 * errors / total if total else None


def bleu(templates: Sequence[str], shapes: Sequence[Shape], references: Sequence[str]) -> float:
    """From 0 to 1. Each template is compared with every reference whose act has the same items."""
    acts = [tuple(sorted(shape)) for shape in shapes]
    by_act = defaultdict(list)
    for act, reference in zip(acts, references, strict=True):
        by_act[act].append(_spaced(reference))
    # sacrebleu takes one stream for each rank of reference, with None where a row has fewer.
    streams = list(zip_longest(*(by_act[act] for act in acts)))
    scorer = BLEU(tokenize="none", force=True)
    return float(scorer.corpus_score([_spaced(template) for template in templates], streams).score) / 100


def _spaced(template: str) -> str:
    return " ".join(_WORD.findall(template.lower()))
