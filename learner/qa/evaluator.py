"""Held-out questions, put through readers' served paths. Reading is slow, so it is done once for all."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import torch

from everlearn.core.episodes import Retrieval, Vectors
from everlearn.core.examples import Row
from everlearn.core.reports import Progress, Scores
from everlearn.qa.answerer import Answerer, Calibration
from everlearn.qa.example import QaExample
from everlearn.qa.features import Rows, cached_query_vectors
from everlearn.qa.metrics import answer_f1, holds_answer
from everlearn.qa.prediction import Prediction, familiarity_of, query_heads, score_spans, search
from everlearn.qa.spans import Span
from memory_store.episodic import EpisodicMemory

_QUESTIONS_AT_ONCE = 4


class Candidate(NamedTuple):
    """A version to evaluate, and the adaptation steps to try with it."""

    answerer: Answerer
    memory: Rows
    steps: Sequence[float | None]


class Attempt(NamedTuple):
    """One question under one head, before any choice of when to give no answer."""

    example: QaExample
    spans: list[Span]
    null_margin: float
    familiarity: float

    def predict(self, calibration: Calibration) -> Prediction:
        return score_spans(self.spans, self.null_margin, self.familiarity, calibration)

    def answer(self, calibration: Calibration | None) -> str:
        """With no calibration, that is the best span, however unlikely it is."""
        abstains = not self.spans or (calibration and self.predict(calibration).no_answer)
        return "" if abstains else self.example.context[self.spans[0].start : self.spans[0].end]

    def f1(self, calibration: Calibration | None) -> float:
        return answer_f1(self.answer(calibration), [reference.text for reference in self.example.answers])


Attempts = dict[int, Attempt]  # by the rows' ids
ByStep = dict[float | None, Attempts]  # None is no adaptation


def evaluate(
    candidates: Sequence[Candidate], rows: Rows, vectors: Vectors, on_progress: Callable[[Progress], None]
) -> list[ByStep]:
    """Gives each candidate's attempts at each of its steps. The candidates must all share one reader."""
    results: list[ByStep] = [{step: {} for step in candidate.steps} for candidate in candidates]
    retrievals = [_retrieve(candidate, rows, vectors) for candidate in candidates] if rows else []
    tried = [(index, step) for index, candidate in enumerate(candidates) for step in candidate.steps]
    for start in range(0, len(rows), _QUESTIONS_AT_ONCE):
        part = slice(start, start + _QUESTIONS_AT_ONCE)
        check = partial(on_progress, Progress(stage="scoring", fraction=start / len(rows)))
        heads = [query_heads(candidates[at].answerer, retrievals[at][part], step) for at, step in tried]
        queries = [row.example for row in rows[part]]
        searched = search(candidates[0].answerer.reader, queries, list(torch.stack(heads, 1)), check)
        for place, (row, found) in enumerate(zip(rows[part], searched, strict=True), start):
            for (index, step), spans in zip(tried, found.spans, strict=True):
                familiarity = familiarity_of(candidates[index].answerer, retrievals[index][place])
                results[index][step][row.id] = Attempt(row.example, spans, found.null_margin, familiarity)
    return results


def mean_f1(attempts: Attempts, rows: Rows, calibration: Calibration) -> float:
    return 100 * fmean(attempts[row.id].f1(calibration) for row in rows)


def scores(answerer: Answerer, results: ByStep, rows: Rows) -> Scores:
    """Scores `rows` for the report, from the attempts that `evaluate` gave for this answerer."""
    served = results[answerer.adaptation.head_step or None]
    calibration = answerer.calibration
    return {
        "f1": mean_f1(served, rows, calibration),
        "unadapted_f1": mean_f1(results[None], rows, calibration),
        "no_answer": 100 * fmean(served[row.id].predict(calibration).no_answer for row in rows),
    }


def case_scores(answerer: Answerer, results: ByStep, case: Row[QaExample]) -> Scores:
    """Scores a must-pass case. F1 alone would take 15% for 1.5%, since it drops punctuation."""
    answer = results[answerer.adaptation.head_step or None][case.id].answer(answerer.calibration)
    references = [reference.text for reference in case.example.answers]
    is_held = not references or any(holds_answer(answer, reference) for reference in references)
    return {"f1": 100 * answer_f1(answer, references) * is_held}


def _retrieve(candidate: Candidate, rows: Rows, vectors: Vectors) -> list[Retrieval[QaExample]]:
    answerer = candidate.answerer
    memory = EpisodicMemory[QaExample](exact=True)
    if candidate.memory:
        memory.add(*answerer.episodes(candidate.memory, vectors))
    keys = answerer.key_of(cached_query_vectors(answerer.key_encoder, rows, vectors))
    return memory.recall([row.example for row in rows], keys, answerer.adaptation.neighbours)
