"""Makes unanswerable pairs from a task's own rows, and finds the bias toward answering that they allow."""

import random
from collections.abc import Sequence
from functools import partial

import torch

from everlearn.core.reports import Progress
from everlearn.core.text import folded
from everlearn.qa.example import QaExample
from everlearn.qa.prediction import search
from everlearn.qa.reader import Reader
from everlearn.qa.sentences import sentence_spans
from learner.qa.heads import QaInput

_PAIRS = 50  # of each sort
_PASSAGE_CHARS = 4_000
_PARTNERS_TRIED = 10
_SMOOTHING = 1.0  # in logits, since so few margins would give a jagged curve
_STEP, _MAX_BIAS = 0.125, 100.0


def largest_safe_bias(inputs: QaInput, reader: Reader) -> float:
    """Gives the largest bias that costs no sort of pair more than `no_answer_loss` points of `no_answer`."""
    options = inputs.options
    biases = torch.arange(0, _MAX_BIAS, _STEP)
    if options.no_answer_loss >= 100:
        return _MAX_BIAS
    examples = [row.example for row in inputs.uploaded_rows]
    sorts = unanswerable_pairs(examples, random.Random(options.seed))
    losses = [torch.zeros(len(biases))]
    for done, pairs in enumerate(sorts):
        check = partial(inputs.on_progress, Progress(stage="calibrating", fraction=done / len(sorts)))
        results = search(reader, pairs, [reader.output.weight[None]] * len(pairs), check)
        margins = torch.tensor([result.null_margin for result in results])
        refused = ((margins[:, None] - biases) / _SMOOTHING).sigmoid().mean(0)
        losses.append(100 * (refused[0] - refused))
    return biases[torch.stack(losses).amax(0) <= options.no_answer_loss].max().item() if sorts else _MAX_BIAS


def unanswerable_pairs(examples: Sequence[QaExample], draws: random.Random) -> list[list[QaExample]]:
    """Gives three sorts: rows with no answer, questions with other passages, and passages less answers."""
    shuffled = draws.sample(examples, min(len(examples), 20 * _PAIRS))
    answered = [one for one in shuffled if one.answers]
    sorts = [
        [one for one in shuffled if not one.answers],
        [pair for one in answered[: 2 * _PAIRS] if (pair := _with_another_passage(one, shuffled, draws))],
        [pair for one in answered[: 4 * _PAIRS] if (pair := _without_answers(one))],
    ]
    return [pairs[:_PAIRS] for pairs in sorts if len(pairs) >= _PARTNERS_TRIED]


def _with_another_passage(
    example: QaExample, others: Sequence[QaExample], draws: random.Random
) -> QaExample | None:
    texts = (other.context[:_PASSAGE_CHARS] for other in draws.choices(others, k=_PARTNERS_TRIED))
    unlike = (
        text
        for text in texts
        if text != example.context[:_PASSAGE_CHARS] and not _holds_answer(example, text)
    )
    return next((QaExample(example.question, text, ()) for text in unlike), None)


def _without_answers(example: QaExample) -> QaExample | None:
    context = example.context
    kept = (
        context[start:end]
        for start, end in sentence_spans(context)
        if not any(start < answer.end and end > answer.start for answer in example.answers)
    )
    text = " ".join(kept)[:_PASSAGE_CHARS]
    return QaExample(example.question, text, ()) if text and not _holds_answer(example, text) else None


def _holds_answer(example: QaExample, text: str) -> bool:
    return any(folded(answer.text) in folded(text) for answer in example.answers)
