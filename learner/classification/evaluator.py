"""Held-out rows, put through a classifier's served path."""

from collections.abc import Sequence

import torch
from torch import Tensor

from everlearn.classification.classifier import Classifier, Rows, key_of, pooled_rows
from everlearn.classification.example import ClassificationExample
from everlearn.classification.prediction import consulted, head_logits, heeding_taught, specialists_say
from everlearn.classification.specialist import Specialist
from everlearn.core.episodes import Vectors
from everlearn.core.examples import Row
from everlearn.core.reports import Scores
from learner.classification.states import MiddleStates
from memory_store.episodic import EpisodicMemory

_QUERIES_AT_ONCE = 128


class Evaluator:
    """Keeps what is slow to compute, so that steps and specialists can be compared cheaply."""

    def __init__(
        self, classifier: Classifier, memory: Rows, rows: Rows, vectors: Vectors, states: MiddleStates
    ) -> None:
        episodic = EpisodicMemory[ClassificationExample](exact=True)
        episodic.add(*classifier.episodes(memory, vectors))
        self.classifier = classifier.knowing(episodic.episodes())
        self.rows = rows
        self.labels = self.classifier.head.labels
        self.features = classifier.head.features(pooled_rows(classifier.encoder, rows, vectors))
        keys = key_of(pooled_rows(classifier.keys, rows, vectors))
        self.recalled = episodic.recall([row.example for row in rows], keys, classifier.adaptation.neighbours)
        places = {label: index for index, label in enumerate(self.labels)}
        # -1 is a label that the classifier lacks, and so gets wrong.
        self.truth = torch.tensor(
            [places.get(row.example.label, -1) for row in rows], device=self.features.device
        )
        self._parts = [slice(at, at + _QUERIES_AT_ONCE) for at in range(0, len(rows), _QUERIES_AT_ONCE)]
        self._say = torch.cat(
            [
                specialists_say(self.classifier, self.features[part], self.recalled[part])
                for part in self._parts
            ]
        )
        self._states = states
        self._logits: dict[float | None, Tensor] = {}
        self._verdicts: dict[tuple[object, int], Tensor] = {}

    def log_probs(self, step: float | None, specialists: Sequence[Specialist]) -> Tensor:
        if step not in self._logits:
            self._logits[step] = torch.cat(
                [
                    head_logits(self.classifier, self.features[part], self.recalled[part], step)
                    for part in self._parts
                ]
            )
        say = None if step is None else self._say
        return consulted(self.labels, self._logits[step], specialists, self._consult, say)

    def right(self, step: float | None, specialists: Sequence[Specialist]) -> Tensor:
        probabilities = heeding_taught(self.labels, self.log_probs(step, specialists).exp(), self.recalled)
        return (probabilities.argmax(1) == self.truth).double()

    def places_of(self, rows: Sequence[Row[ClassificationExample]]) -> list[int]:
        wanted = {row.id for row in rows}
        return [place for place, row in enumerate(self.rows) if row.id in wanted]

    def scores(self, classifier: Classifier, rows: Rows) -> Scores:
        """With the step and the specialists of `classifier`, whose head must be this exam's."""
        places = self.places_of(rows)
        steps = {"accuracy": classifier.adaptation.head_step, "unadapted_accuracy": None}
        return {
            name: 100 * self.right(step, classifier.specialists)[places].mean().item()
            for name, step in steps.items()
        }

    @torch.no_grad()
    def _consult(self, specialist: Specialist, places: list[int]) -> Tensor:
        if missing := [place for place in places if (specialist.layers, place) not in self._verdicts]:
            logits = specialist.logits(self._states.of([self.rows[place] for place in missing]))
            self._verdicts |= {
                (specialist.layers, place): row for place, row in zip(missing, logits, strict=True)
            }
        return torch.stack([self._verdicts[specialist.layers, place] for place in places])
