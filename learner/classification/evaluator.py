"""Rows that a classifier has not seen, put through its served path."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple, Self

import torch
from torch import Tensor

from everlearn.classification.classifier import HEAD_STEPS, Classifier, Rows, key_of, pooled_rows, texts_of
from everlearn.classification.example import ClassificationExample
from everlearn.classification.prediction import (
    Retrievals,
    blend_specialists,
    head_logits,
    override_with_stored,
    specialist_weights,
    top_logits,
)
from everlearn.classification.specialist import Specialist
from everlearn.core.episodes import Vectors
from everlearn.core.examples import Row
from learner.classification.states import MiddleStates
from learner.mbpa.calibration import first_harmless_step
from learner.training import Scorer
from memory_store.episodic import EpisodicMemory

_QUERIES_AT_ONCE = 128


class Fold(NamedTuple):
    """Rows to score, with the classifier and the memory that score them."""

    classifier: Classifier
    memory: Rows
    rows: Rows


class _Batch(NamedTuple):
    classifier: Classifier
    features: Tensor
    retrievals: Retrievals


class Evaluator:
    """Scores the rows of all folds. It keeps what is slow, so steps and specialists are cheap to compare."""

    def __init__(self, folds: Sequence[Fold], vectors: Vectors, states: MiddleStates) -> None:
        self._batches = [batch for fold in folds for batch in _batches(fold, vectors)]
        self.labels = list(
            dict.fromkeys(one for batch in self._batches for one in batch.classifier.head.labels)
        )
        self.rows = [row for fold in folds for row in fold.rows]
        self._places = list(range(len(self.rows)))  # of `rows`, among those of the batches
        self._states = states
        self._logits: dict[float | None, Tensor] = {}
        self._by_specialist: dict[object, dict[int, Tensor]] = {}
        self._trust = self._joined(specialist_weights)

    def only(self, is_wanted: Callable[[Row[ClassificationExample]], bool]) -> Self:
        """Gives an evaluator of some of the rows, which shares all that this one keeps."""
        narrowed = copy.copy(self)
        narrowed._places = [at for at, row in zip(self._places, self.rows, strict=True) if is_wanted(row)]
        narrowed.rows = list(filter(is_wanted, self.rows))
        return narrowed

    @property
    def truth(self) -> Tensor:
        """Each row's column. -1 is a label that the classifier lacks, and so gets wrong."""
        columns = [self._columns.get(row.example.label, -1) for row in self.rows]
        return self._trust.new_tensor(columns, dtype=torch.long)

    @property
    def retrievals(self) -> Retrievals:
        retrievals = [retrieval for batch in self._batches for retrieval in batch.retrievals]
        return [retrievals[at] for at in self._places]

    def top_logits(self) -> Tensor:
        return self._joined(lambda classifier, features, _: top_logits(classifier, features))[self._places]

    def log_probs(self, step: float | None, specialists: Sequence[Specialist]) -> Tensor:
        """Gives each row's log-probabilities, adapted with `step` unless that is None."""
        if step not in self._logits:
            self._logits[step] = self._joined(partial(self._aligned_logits, step=step))
        trust = None if step is None else self._trust[self._places]
        logits = self._logits[step][self._places]
        return blend_specialists(self.labels, logits, specialists, self._specialist_logits, trust)

    def accuracy(self, step: float | None, specialists: Sequence[Specialist], rows: Rows) -> float:
        """Gives the percentage of `rows` that get their own label. They must be among this one's rows."""
        points = self._points(step, specialists)
        return fmean(points[row.id] for row in rows)

    def harmless_step(self, specialists: Sequence[Specialist]) -> float:
        """Picks the first adaptation step that loses no accuracy."""
        return first_harmless_step(HEAD_STEPS, lambda step: self.accuracy(step, specialists, self.rows))

    def scorer(self, classifier: Classifier) -> Scorer[ClassificationExample]:
        """Scores any of the rows, with the step and the specialists of `classifier`."""
        steps = {"accuracy": classifier.adaptation.head_step, "unadapted_accuracy": None}
        points = {name: self._points(step, classifier.specialists) for name, step in steps.items()}
        return lambda rows, _: {name: fmean(points[name][row.id] for row in rows) for name in steps}

    def _points(self, step: float | None, specialists: Sequence[Specialist]) -> dict[int, float]:
        probabilities = self.log_probs(step, specialists).exp()
        correct = override_with_stored(self.labels, probabilities, self.retrievals).argmax(1) == self.truth
        return {row.id: 100.0 * is_right for row, is_right in zip(self.rows, correct.tolist(), strict=True)}

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels)}

    def _joined(self, compute: Callable[[Classifier, Tensor, Retrievals], Tensor]) -> Tensor:
        return torch.cat([compute(*batch) for batch in self._batches])

    def _aligned_logits(
        self, classifier: Classifier, features: Tensor, retrievals: Retrievals, step: float | None
    ) -> Tensor:
        """Puts a fold's logits in the shared columns. A label that it lacks comes last."""
        logits = head_logits(classifier, features, retrievals, step)
        aligned = (logits.amin(1, keepdim=True) - 1).repeat(1, len(self.labels))
        aligned[:, [self._columns[label] for label in classifier.head.labels]] = logits
        return aligned

    @torch.no_grad()
    def _specialist_logits(self, specialist: Specialist, indices: list[int]) -> Tensor:
        known = self._by_specialist.setdefault(specialist.layers, {})
        rows = [self.rows[index] for index in indices]
        if missing := [row for row in rows if row.id not in known]:
            logits = specialist.logits(self._states.of(missing))
            known.update(zip((row.id for row in missing), logits, strict=True))
        return torch.stack([known[row.id] for row in rows])


def _batches(fold: Fold, vectors: Vectors) -> list[_Batch]:
    classifier, memory, rows = fold
    episodic = EpisodicMemory[ClassificationExample](exact=True)
    episodic.add(*classifier.episodes(memory, vectors))
    classifier = classifier.with_memory_labels(episodic.episodes())
    features = classifier.head.features(pooled_rows(classifier.encoder, rows, vectors), texts_of(rows))
    keys = key_of(pooled_rows(classifier.key_encoder, rows, vectors))
    retrievals = episodic.recall([row.example for row in rows], keys, classifier.adaptation.neighbours)
    parts = (slice(at, at + _QUERIES_AT_ONCE) for at in range(0, len(rows), _QUERIES_AT_ONCE))
    return [_Batch(classifier, features[part], retrievals[part]) for part in parts]
