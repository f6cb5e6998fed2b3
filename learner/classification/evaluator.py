"""Held-out rows, put through a classifier's served path."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from everlearn.classification.classifier import HEAD_STEPS, Classifier, Rows, key_of, pooled_rows
from everlearn.classification.example import ClassificationExample
from everlearn.classification.prediction import (
    Retrievals,
    blend_specialists,
    head_logits,
    override_with_stored,
    specialist_weights,
)
from everlearn.classification.specialist import Specialist
from everlearn.core.episodes import Vectors
from everlearn.core.reports import Scores
from learner.classification.states import MiddleStates
from learner.mbpa.calibration import first_harmless_step
from memory_store.episodic import EpisodicMemory

_QUERIES_AT_ONCE = 128


class Evaluator:
    """Scores a classifier on rows. It keeps what is slow, so steps and specialists are cheap to compare."""

    def __init__(
        self, classifier: Classifier, memory: Rows, rows: Rows, vectors: Vectors, states: MiddleStates
    ) -> None:
        episodic = EpisodicMemory[ClassificationExample](exact=True)
        episodic.add(*classifier.episodes(memory, vectors))
        self.classifier = classifier.with_memory_labels(episodic.episodes())
        self.rows = rows
        self.labels = self.classifier.head.labels
        self.features = classifier.head.features(pooled_rows(classifier.encoder, rows, vectors))
        keys = key_of(pooled_rows(classifier.key_encoder, rows, vectors))
        examples = [row.example for row in rows]
        self.retrievals = episodic.recall(examples, keys, classifier.adaptation.neighbours)
        column_of = {label: index for index, label in enumerate(self.labels)}
        # -1 is a label that the classifier lacks, and so gets wrong.
        self.truth = self.features.new_tensor([column_of.get(row.example.label, -1) for row in rows]).long()
        self._trust = self._in_batches(specialist_weights)
        self._states = states
        self._logits: dict[float | None, Tensor] = {}
        self._by_specialist: dict[object, dict[int, Tensor]] = {}

    def log_probs(self, step: float | None, specialists: Sequence[Specialist]) -> Tensor:
        """Gives each row's log-probabilities, adapted with `step` unless that is None."""
        if step not in self._logits:
            self._logits[step] = self._in_batches(partial(head_logits, step=step))
        trust = None if step is None else self._trust
        return blend_specialists(self.labels, self._logits[step], specialists, self._specialist_logits, trust)

    def accuracy(self, step: float | None, specialists: Sequence[Specialist], rows: Rows) -> float:
        """Gives the percentage of `rows` that get their own label. They must be among this one's rows."""
        probabilities = self.log_probs(step, specialists).exp()
        correct = override_with_stored(self.labels, probabilities, self.retrievals).argmax(1) == self.truth
        wanted = {row.id for row in rows}
        return 100 * correct[[row.id in wanted for row in self.rows]].double().mean().item()

    def harmless_step(self, specialists: Sequence[Specialist]) -> float:
        """Picks the first adaptation step that loses no accuracy."""
        return first_harmless_step(HEAD_STEPS, lambda step: self.accuracy(step, specialists, self.rows))

    def scores(self, classifier: Classifier, rows: Rows) -> Scores:
        """Scores `rows` with the step and the specialists of `classifier`, whose head must be this one's."""
        steps = {"accuracy": classifier.adaptation.head_step, "unadapted_accuracy": None}
        return {name: self.accuracy(step, classifier.specialists, rows) for name, step in steps.items()}

    def _in_batches(self, compute: Callable[[Classifier, Tensor, Retrievals], Tensor]) -> Tensor:
        parts = (slice(at, at + _QUERIES_AT_ONCE) for at in range(0, len(self.rows), _QUERIES_AT_ONCE))
        return torch.cat([compute(self.classifier, self.features[at], self.retrievals[at]) for at in parts])

    @torch.no_grad()
    def _specialist_logits(self, specialist: Specialist, indices: list[int]) -> Tensor:
        known = self._by_specialist.setdefault(specialist.layers, {})
        missing = [index for index in indices if index not in known]
        if missing:
            logits = specialist.logits(self._states.of([self.rows[index] for index in missing]))
            known.update(zip(missing, logits, strict=True))
        return torch.stack([known[index] for index in indices])
