"""Learns from a domain's rows to read a sentence back: which intents, requests and statements it has."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from everlearn.core.priority import yield_to_requests
from everlearn.generation.lang import Language, Term
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.regression import fit, indicators, sigmoid
from everlearn.generation.verifier.word_model import Cause, WordModel, causes_of, features
from everlearn.generation.words import is_placeholder

_ALWAYS = "always"  # the feature that carries the bias
_BIAS = -4.0  # with no evidence, an item is not there
_NAME_WEIGHT, _ALIGNED_WEIGHT = 3.0, 4.0
_L2 = 0.5


class ItemModel:
    """One classifier for each cause that has no quoted value. It starts from the word model's alignment."""

    def __init__(self, rows: Sequence[Aligned], language: Language, words: WordModel) -> None:
        self._causes = [cause for cause in words.causes if cause.kind in ("intent", "question", "statement")]
        read = [_features(language.terms(row.template)) for row in yield_to_requests(rows)]
        counts = Counter(feature for found in read for feature in found)
        known = list(words.columns)
        repeated = (feature for feature, count in counts.items() if count > 1)
        self._columns = {
            feature: at for at, feature in enumerate(dict.fromkeys([*known, _ALWAYS, *repeated]))
        }

        prior = np.zeros((len(self._columns), len(self._causes)))
        prior[: len(known)] = _ALIGNED_WEIGHT * words.shares(self._causes).T
        prior[len(known)] = _BIAS
        for at, cause in enumerate(self._causes):
            for name in (names := words.names([cause])):
                prior[self._columns[name], at] += _NAME_WEIGHT / len(names)
        places = {cause: at for at, cause in enumerate(self._causes)}
        targets = indicators([causes_of(row.shape) for row in rows], places)
        self._weights = fit(indicators(read, self._columns), targets, prior, _L2, sigmoid)

    def logits(self, terms: Sequence[Term]) -> dict[Cause, float]:
        """Gives each cause's log-odds of being in the sentence."""
        known = [self._columns[feature] for feature in _features(terms) if feature in self._columns]
        return dict(zip(self._causes, self._weights[known].sum(0).tolist(), strict=True))


def _features(terms: Sequence[Term]) -> list[Hashable]:
    """Gives the words and their pairs. They hide a value's slot, which would vouch for its usual company."""
    stems = [("_" if is_placeholder(term.text) else term.stem, term.is_negated) for term in terms]
    endings = (
        term.text for term in terms if term.is_content and term.text != term.stem
    )  # "liked" is not "like"
    return [_ALWAYS, *features(terms), *dict.fromkeys(pairwise(stems)), *dict.fromkeys(endings)]
