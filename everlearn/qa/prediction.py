"""The served path of question answering.

What was learned applies only as far as a question is familiar: about as near to the stored ones as they
are to each other. Any other question gets the pretrained reader untouched, with its sense of no answer.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from everlearn.core.episodes import Recollection
from everlearn.nn.adaptation import Mode, adapt_every_weight, adapt_span_head, emphasis
from everlearn.qa.answerer import Answerer, Calibration
from everlearn.qa.example import QaExample
from everlearn.qa.reader import Reader
from everlearn.qa.spans import Span, distinct, window_spans
from everlearn.qa.traces import Candidates

Found = Recollection[QaExample]

_FAMILIAR, _FOREIGN = 1.05, 1.25  # as multiples of the usual distance


@dataclass(frozen=True)
class Findings:
    spans: list[list[Span]]  # for each of the heads that were tried, best first
    doubt: float  # how far the reader's own head prefers no answer to its best span


class Verdict(NamedTuple):
    no_answer: bool
    no_answer_score: float
    spans: list[tuple[float, int, int]]  # each one's score, start and end, best first


def answer_questions(
    answerer: Answerer,
    examples: Sequence[QaExample],
    recalled: Sequence[Found],
    modes: Sequence[Mode],
    check: Callable[[], None],
) -> list[Verdict]:
    heads = query_heads(answerer, recalled, None)
    if places := [place for place, mode in enumerate(modes) if mode == "head"]:
        heads[places] = query_heads(
            answerer, [recalled[place] for place in places], answerer.adaptation.head_step
        )
    verdicts = []
    for example, found, mode, findings in zip(
        examples, recalled, modes, search(answerer.reader, examples, list(heads[:, None]), check), strict=True
    ):
        [spans] = findings.spans
        if mode == "full" and found.neighbours:
            # The doubt stays the shared reader's: neighbours that all have answers would argue it away.
            own = fully_adapted(answerer, found, check)
            [spans] = search(own, [example], [own.output.weight[None]], check)[0].spans
        verdict = judge(spans, findings.doubt, familiarity(answerer, found), answerer.calibration)
        verdicts.append(_as_taught(found.taught, verdict) if found.taught else verdict)
    return verdicts


def familiarity(answerer: Answerer, found: Found) -> float:
    """From 0 to 1."""
    if not found.distances or not answerer.calibration.usual_distance:
        return 0.0
    ratio = fmean(distance**2 for distance in found.distances) / answerer.calibration.usual_distance
    return min(max((_FOREIGN - ratio) / (_FOREIGN - _FAMILIAR), 0.0), 1.0)


def query_heads(answerer: Answerer, recalled: Sequence[Found], step: float | None) -> Tensor:
    """The span head for each query, [queries, 2, width]: adapted with `step`, unless that is None or 0."""
    gates = answerer.head.new_tensor([familiarity(answerer, found) for found in recalled])
    heads = answerer.head.repeat(len(recalled), 1, 1)
    if step and (places := gates.nonzero()[:, 0].tolist()):
        near, weights = _neighbourhoods([recalled[place] for place in places], answerer.head)
        heads[places] = adapt_span_head(answerer.head, *near, weights, step, answerer.adaptation.steps)
    return torch.lerp(answerer.reader.output.weight, heads, gates[:, None, None])


@torch.no_grad()
def search(
    reader: Reader, queries: Sequence[QaExample], heads: Sequence[Tensor], check: Callable[[], None]
) -> list[Findings]:
    """Reads each question and passage once, and finds spans under each of its heads, [heads, 2, width]."""
    windows = [(index, window) for index, query in enumerate(queries) for window in reader.windows(query)]
    spans: list[list[list[Span]]] = [[[] for _ in tried] for tried in heads]
    nulls, bests = [math.inf] * len(queries), [-math.inf] * len(queries)
    for place, states in reader.states([window for _, window in windows]):
        check()
        index, window = windows[place]
        context, passage = queries[index].context, states[window.passage]
        nulls[index] = min(nulls[index], reader.output(states[0]).sum().item())
        own = window_spans(reader.output(passage), window.offsets, context)
        bests[index] = max([bests[index], *(span.logit for span in own[:1])])
        for found, head in zip(spans[index], heads[index], strict=True):
            is_own = torch.equal(head, reader.output.weight)
            found += own if is_own else window_spans(passage @ head.T, window.offsets, context)
    return [
        Findings([distinct(found, query.context) for found in tried], null - best)
        for query, tried, null, best in zip(queries, spans, nulls, bests, strict=True)
    ]


def judge(spans: Sequence[Span], doubt: float, gate: float, calibration: Calibration) -> Verdict:
    """A span's score is its share among the spans, times the chance of any answer, and then calibrated."""
    if not spans:
        return Verdict(True, 1.0, [])
    lean = torch.tensor(gate * calibration.answer_bias - doubt, dtype=torch.float64)
    raw = lean.new_tensor([span.logit for span in spans]).softmax(0) * lean.sigmoid()
    logits = raw.logit(1e-12)
    scores = logits.lerp(calibration.slope * logits + calibration.intercept, gate).sigmoid()
    scored = [(score, span.start, span.end) for score, span in zip(scores.tolist(), spans, strict=True)]
    return Verdict(lean.item() < 0, (-lean).sigmoid().item(), scored)


def fully_adapted(answerer: Answerer, found: Found, check: Callable[[], None]) -> Reader:
    """A copy of the reader for one query, with every weight adapted on its neighbours."""
    reader = Reader(answerer.reader.pretrained.trainable())
    reader.output.weight.data.copy_(query_heads(answerer, [found], None)[0])
    golds = [reader.gold(row.example) for row, _ in found.neighbours]
    weighted = [
        (gold, weight) for gold, weight in zip(golds, emphasis(found.neighbours), strict=True) if gold
    ]
    total = sum(weight for _, weight in weighted)

    def losses() -> Iterator[Tensor]:
        return (reader.losses([gold])[0] * weight / total for gold, weight in weighted)

    adapt_every_weight(list(reader.pretrained.network.parameters()), losses, answerer.adaptation, check)
    return reader


def _as_taught(taught: QaExample, verdict: Verdict) -> Verdict:
    """A question that was taught over this very passage gets its own answer outright."""
    if not taught.answers:
        return Verdict(True, 1.0, [(0.0, start, end) for _, start, end in verdict.spans])
    answer = taught.answers[0]
    others = [
        (0.0, start, end) for _, start, end in verdict.spans if taught.context[start:end] != answer.text
    ]
    return Verdict(False, 0.0, [(1.0, answer.start, answer.end), *others])


def _neighbourhoods(recalled: Sequence[Found], like: Tensor) -> tuple[Candidates, Tensor]:
    count = max(len(found.neighbours) for found in recalled)
    stored = np.zeros((len(recalled), count, *recalled[0].neighbours[0].features.shape), np.float16)
    weights = like.new_zeros(len(recalled), count)
    for index, found in enumerate(recalled):
        stored[index, : len(found.neighbours)] = [episode.features for episode in found.neighbours]
        weights[index, : len(found.neighbours)] = like.new_tensor(emphasis(found.neighbours))
    near = Candidates(*(part.to(like) for part in Candidates.of(torch.from_numpy(stored))))
    weights *= near.targets.flatten(2).any(2)
    return near, weights / weights.sum(1, keepdim=True).clamp(min=1)
