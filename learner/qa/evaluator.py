"""Held-out questions, put through readers' served paths. Reading is slow, so it is done once for all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

import torch

from everlearn.core.episodes import Recollection, Vectors
from everlearn.core.reports import Progress, Scores
from everlearn.qa.answerer import Answerer, Calibration
from everlearn.qa.example import QaExample
from everlearn.qa.metrics import answer_f1
from everlearn.qa.prediction import familiarity, judge, query_heads, search
from everlearn.qa.spans import Span
from everlearn.qa.traces import Rows, stored_cues
from memory_store.episodic import EpisodicMemory

_QUESTIONS_AT_ONCE = 4


class Candidate(NamedTuple):
    answerer: Answerer
    memory: Rows
    steps: Sequence[float | None]


@dataclass(frozen=True)
class Attempt:
    """One question under one head, before any choice of when to give no answer."""

    example: QaExample
    spans: list[Span]
    doubt: float
    gate: float

    def f1(self, calibration: Calibration | None) -> float:
        """With no calibration, the best span is given however doubtful it is."""
        abstains = calibration and judge(self.spans, self.doubt, self.gate, calibration).no_answer
        answer = (
            ""
            if abstains or not self.spans
            else self.example.context[self.spans[0].start : self.spans[0].end]
        )
        return answer_f1(answer, [reference.text for reference in self.example.answers])


Attempts = dict[int, Attempt]  # by the rows' ids


def sit(
    entrants: Sequence[Candidate], rows: Rows, vectors: Vectors, on_progress: Callable[[Progress], None]
) -> list[dict[float | None, Attempts]]:
    """Each entrant's attempts at each of its steps. They must all share one reader."""
    results: list[dict[float | None, Attempts]] = [
        {step: {} for step in entrant.steps} for entrant in entrants
    ]
    recalled = [_recall(entrant, rows, vectors) for entrant in entrants] if rows else []
    tried = [(index, step) for index, entrant in enumerate(entrants) for step in entrant.steps]
    for start in range(0, len(rows), _QUESTIONS_AT_ONCE):
        part, progress = (
            slice(start, start + _QUESTIONS_AT_ONCE),
            Progress(stage="scoring", fraction=start / len(rows)),
        )
        heads = torch.stack(
            [query_heads(entrants[i].answerer, recalled[i][part], step) for i, step in tried], 1
        )
        queries = [row.example for row in rows[part]]
        findings = search(entrants[0].answerer.reader, queries, list(heads), partial(on_progress, progress))
        for place, (row, found) in enumerate(zip(rows[part], findings, strict=True), start):
            for (index, step), spans in zip(tried, found.spans, strict=True):
                gate = familiarity(entrants[index].answerer, recalled[index][place])
                results[index][step][row.id] = Attempt(row.example, spans, found.doubt, gate)
    return results


def mean_f1(attempts: Attempts, rows: Rows, calibration: Calibration) -> float:
    return 100 * fmean(attempts[row.id].f1(calibration) for row in rows)


def scores(answerer: Answerer, results: dict[float | None, Attempts], rows: Rows) -> Scores:
    served, calibration = results[answerer.adaptation.head_step or None], answerer.calibration
    verdicts = [
        judge(one.spans, one.doubt, one.gate, calibration) for one in (served[row.id] for row in rows)
    ]
    return {
        "f1": mean_f1(served, rows, calibration),
        "unadapted_f1": mean_f1(results[None], rows, calibration),
        "no_answer": 100 * fmean(verdict.no_answer for verdict in verdicts),
    }


def _recall(entrant: Candidate, rows: Rows, vectors: Vectors) -> list[Recollection[QaExample]]:
    answerer, memory = entrant.answerer, EpisodicMemory[QaExample](exact=True)
    if entrant.memory:
        memory.add(*answerer.episodes(entrant.memory, vectors))
    keys = answerer.key_of(stored_cues(answerer.keys, rows, vectors))
    return memory.recall([row.example for row in rows], keys, answerer.adaptation.neighbours)
