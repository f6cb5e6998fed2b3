"""Makes more rows from few, by putting other values of the same entities into their texts."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from everlearn.classification.classifier import Rows
from everlearn.classification.entities.tagger import EntityClass
from everlearn.classification.example import ClassificationExample
from everlearn.classification.mentions import Mention
from learner.classification.entities.rows import classes_in

_SWAPPED = 0.7


def with_other_values(rows: Rows, sources: Rows, count: int, rng: random.Random) -> Rows:
    """Gives up to `count` variants of `rows`, with values that `sources` mark or list. Each keeps its id."""
    values = defaultdict(list)
    for example in (row.example for row in sources):
        for (start, end), names in classes_in(example).items():
            values[names].append(example.text[start:end])
        for synonym in example.synonyms:
            values[synonym.entity or "",].append(synonym.text)
    usable = [row for row in rows if row.example.entities and not _has_nested_spans(row.example)]
    rng.shuffle(usable)
    chosen = (usable[at % len(usable)] for at in range(count if usable else 0))
    return [replace(row, example=_variant(row.example, values, rng)) for row in chosen]


def _has_nested_spans(example: ClassificationExample) -> bool:
    return any(other[0] < one[1] for one, other in pairwise(classes_in(example)))


def _variant(
    example: ClassificationExample, values: Mapping[EntityClass, Sequence[str]], rng: random.Random
) -> ClassificationExample:
    text, copied = "", 0
    mentions: list[Mention] = []
    for (start, end), names in classes_in(example).items():
        value = rng.choice(values[names]) if rng.random() < _SWAPPED else example.text[start:end]
        text += example.text[copied:start]
        mentions += (Mention(len(text), len(text) + len(value), name) for name in names)
        text, copied = text + value, end
    return replace(example, text=text + example.text[copied:], entities=tuple(mentions))
