"""The served path of question answering.

What was learned applies only as far as a question is familiar: about as near to the stored ones as they
are to each other. Any other question gets the pretrained reader untouched, with its sense of no answer.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from everlearn.core.episodes import Retrieval
from everlearn.nn.adaptation import (
    Mode,
    adapt_every_weight,
    adapt_span_head,
    neighbour_weights,
    stacked_features,
)
from everlearn.qa.answerer import Answerer, Calibration
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.features import SpanFeatures
from everlearn.qa.outdated import current_value, overlap
from everlearn.qa.reader import Reader, Window
from everlearn.qa.spans import Span, distinct, window_spans

_FAMILIAR, _UNFAMILIAR = 1.05, 1.25  # as multiples of the usual distance
_WINDOWS_AT_ONCE = 32  # sorted by length, and cut into batches
_SPANS_KEPT = 1_000


class SearchResult(NamedTuple):
    spans: list[list[Span]]  # for each of the heads that were tried, best first
    null_margin: float  # how far the reader's own head prefers no answer to its best span


class Prediction(NamedTuple):
    no_answer: bool
    no_answer_score: float
    spans: list[tuple[float, int, int]]  # each one's score, start and end, best first


def answer_questions(
    answerer: Answerer,
    examples: Sequence[QaExample],
    retrievals: Sequence[Retrieval[QaExample]],
    modes: Sequence[Mode],
    check: Callable[[], None],
) -> list[Prediction]:
    """Answers each question, adapting as its mode says. `check` raises to stop slow work."""
    heads = query_heads(answerer, retrievals, None)
    adapted = [index for index, mode in enumerate(modes) if mode == "head"]
    if adapted:
        near = [retrievals[index] for index in adapted]
        heads[adapted] = query_heads(answerer, near, answerer.adaptation.head_step)
    results = search(answerer.reader, examples, list(heads[:, None]), check)
    predictions = []
    for example, retrieval, mode, result in zip(examples, retrievals, modes, results, strict=True):
        [spans] = result.spans
        if mode == "full" and retrieval.neighbours:
            # The null margin stays the shared reader's: neighbours that all have answers would erase it.
            own = fully_adapted(answerer, retrieval, check)
            [spans] = search(own, [example], [own.output.weight[None]], check)[0].spans
        familiarity = familiarity_of(answerer, retrieval)
        prediction = score_spans(spans, result.null_margin, familiarity, answerer.calibration)
        if retrieval.exact:
            prediction = with_answer(
                next(iter(retrieval.exact.example.answers), None), example.context, prediction
            )
        predictions.append(prediction)
    return predictions


def familiarity_of(answerer: Answerer, retrieval: Retrieval[QaExample]) -> float:
    """Scores from 0 to 1 how near a question is to its neighbours, against the memory's usual distance."""
    if not retrieval.distances or not answerer.calibration.usual_distance:
        return 0.0
    ratio = fmean(distance**2 for distance in retrieval.distances) / answerer.calibration.usual_distance
    return min(max((_UNFAMILIAR - ratio) / (_UNFAMILIAR - _FAMILIAR), 0.0), 1.0)


def query_heads(answerer: Answerer, retrievals: Sequence[Retrieval[QaExample]], step: float | None) -> Tensor:
    """Gives each query's span head, [queries, 2, width], adapted with `step` unless that is None or 0."""
    familiarities = answerer.head.new_tensor([familiarity_of(answerer, one) for one in retrievals])
    heads = answerer.head.repeat(len(retrievals), 1, 1)
    familiar = familiarities.nonzero()[:, 0].tolist()
    if step and familiar:
        near, weights = _neighbourhoods([retrievals[index] for index in familiar], answerer.head)
        heads[familiar] = adapt_span_head(answerer.head, *near, weights, step, answerer.adaptation.steps)
    return torch.lerp(answerer.reader.output.weight, heads, familiarities[:, None, None])


@torch.no_grad()
def search(
    reader: Reader,
    queries: Sequence[QaExample],
    heads: Sequence[Tensor],
    check: Callable[[], None],
    skip: int = 0,
) -> list[SearchResult]:
    """Reads each question and passage once, and finds spans under each of its heads, [heads, 2, width].

    The first `skip` characters of a passage are its heading, which is read but holds no answer.
    """

    def read(query: QaExample) -> tuple[list[Span], float]:
        [([spans], null_margin)] = _spans_of(reader, [query], [reader.output.weight[None]], check, 0)
        return spans, null_margin

    results = _spans_of(reader, queries, heads, check, skip)
    for query, (tried, _) in zip(queries, results, strict=True):
        old = tried[0][0] if tried[0] else None
        if old and (new := current_value(query, old, read)) and new.start >= skip:
            for spans in filter(None, tried):
                others = [span for span in spans if not overlap(span, old) and span[1:] != new[1:]]
                spans[:] = [new._replace(logit=spans[0].logit), *others]
    return results


def _spans_of(
    reader: Reader,
    queries: Sequence[QaExample],
    heads: Sequence[Tensor],
    check: Callable[[], None],
    skip: int,
) -> list[SearchResult]:
    spans: list[list[list[Span]]] = [[[] for _ in tried] for tried in heads]
    null_logits = [math.inf] * len(queries)
    best_logits = [-math.inf] * len(queries)
    for index, window, states in _read(reader, queries, check):
        context, passage = queries[index].context, states[window.passage]
        null_logits[index] = min(null_logits[index], reader.output(states[0]).sum().item())
        own = window_spans(reader.output(passage), window.offsets, context, skip)
        best_logits[index] = max(best_logits[index], own[0].logit if own else -math.inf)
        for kept, head in zip(spans[index], heads[index], strict=True):
            is_own = torch.equal(head, reader.output.weight)
            kept += own if is_own else window_spans(passage @ head.T, window.offsets, context, skip)
            if len(kept) > 2 * _SPANS_KEPT:
                kept[:] = distinct(kept, context)[:_SPANS_KEPT]
    return [
        SearchResult([distinct(kept, query.context) for kept in tried], null - best)
        for query, tried, null, best in zip(queries, spans, null_logits, best_logits, strict=True)
    ]


def read_alone(reader: Reader) -> Callable[[QaExample, int], SearchResult]:
    """Makes a function that reads one passage past its heading, with the reader's own head."""
    return lambda query, skip: search(reader, [query], [reader.output.weight[None]], lambda: None, skip)[0]


def _read(
    reader: Reader, queries: Sequence[QaExample], check: Callable[[], None]
) -> Iterator[tuple[int, Window, Tensor]]:
    """Yields each window with its query's index and its states. A long passage's are never all in memory."""
    windows = ((index, window) for index, query in enumerate(queries) for window in reader.windows(query))
    while part := list(islice(windows, _WINDOWS_AT_ONCE)):
        check()
        for place, states in reader.states([window for _, window in part]):
            yield *part[place], states
            check()


def score_spans(
    spans: Sequence[Span], null_margin: float, familiarity: float, calibration: Calibration
) -> Prediction:
    """Scores each span by its share among the spans, times the chance of any answer, and calibrates that."""
    if not spans:
        return Prediction(True, 1.0, [])
    answer_logit = torch.tensor(familiarity * calibration.answer_bias - null_margin, dtype=torch.float64)
    raw = answer_logit.new_tensor([span.logit for span in spans]).softmax(0) * answer_logit.sigmoid()
    logits = raw.logit(1e-12)
    scores = logits.lerp(calibration.slope * logits + calibration.intercept, familiarity).sigmoid()
    scored = [(score, span.start, span.end) for score, span in zip(scores.tolist(), spans, strict=True)]
    return Prediction(answer_logit.item() < 0, (-answer_logit).sigmoid().item(), scored)


def fully_adapted(answerer: Answerer, retrieval: Retrieval[QaExample], check: Callable[[], None]) -> Reader:
    """Copies the reader for one query, and adapts every weight on the query's neighbours."""
    reader = Reader(answerer.reader.pretrained.trainable())
    reader.output.weight.data.copy_(query_heads(answerer, [retrieval], None)[0])
    golds = [reader.gold(row.example) for row, _ in retrieval.neighbours]
    weights = neighbour_weights(retrieval.neighbours)
    weighted = [(gold, weight) for gold, weight in zip(golds, weights, strict=True) if gold]
    total = sum(weight for _, weight in weighted)

    def losses() -> Iterator[Tensor]:
        return (reader.losses([gold])[0] * weight / total for gold, weight in weighted)

    adapt_every_weight(list(reader.pretrained.network.parameters()), losses, answerer.adaptation, check)
    return reader


def with_answer(answer: Answer | None, context: str, prediction: Prediction) -> Prediction:
    """Puts a stored answer first, or says that there is none."""
    others = [(0.0, start, end) for _, start, end in prediction.spans]
    if answer is None:
        return Prediction(True, 1.0, others)
    others = [(score, start, end) for score, start, end in others if context[start:end] != answer.text]
    return Prediction(False, 0.0, [(1.0, answer.start, answer.end), *others])


def _neighbourhoods(retrievals: Sequence[Retrieval[QaExample]], like: Tensor) -> tuple[SpanFeatures, Tensor]:
    """Gives the neighbours' features and weights. Short lists are padded, with no weight."""
    lists = [retrieval.neighbours for retrieval in retrievals]
    count = max(map(len, lists))
    kept = [episode.features for near in lists for episode in near + near[:1] * (count - len(near))]
    weights = like.new_tensor([neighbour_weights(near) + [0.0] * (count - len(near)) for near in lists])
    stored = stacked_features(kept, like).unflatten(0, weights.shape)
    near = SpanFeatures(*(part.contiguous() for part in SpanFeatures.of(stored)))
    weights *= near.targets.flatten(2).any(2)
    return near, weights / weights.sum(1, keepdim=True).clamp(min=1)
