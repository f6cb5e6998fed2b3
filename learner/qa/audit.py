"""Checks a question-answering task's rows against chance, and against what the reader finds."""

from torch import Tensor

from everlearn.core.reports import Suspect, cite
from everlearn.qa.example import QaExample
from everlearn.qa.features import Rows, SpanFeatures, cached_span_features
from everlearn.qa.reader import Reader
from learner import chance
from learner.qa.heads import QaInput
from learner.training import Audit, Floor

_F1_BY_CHANCE = 10.0  # common words give any span a little
# A reader would look at its five likeliest tokens, or at fewer in a short passage.
_TOP, _CHARACTERS_FOR_EACH_TOP = 5, 120
_CHANCE_HITS, _SURE_HITS = 0.2, 0.7
_SURE = 0.8
_NEARBY = 150  # characters on each side of an answer


def audit(inputs: QaInput, reader: Reader, limit: int) -> Audit:
    """Finds reasons to reject the rows, and the rows to look at. `reader` must not have learned them."""
    # A reader that never answers would get the rows with no answer right.
    floors = [
        Floor(
            domain.name,
            [row for row in domain.newly_scored if row.example.answers],
            _F1_BY_CHANCE,
            "guessing, at",
        )
        for domain in inputs.domains
    ]
    answered = [row for row in inputs.audited_rows if row.example.answers]
    rows: Rows = answered[:: len(answered) // limit + 1]
    if not rows or not reader.pretrained.has_head:
        return Audit(floors=floors)
    rows, ranks, beliefs = _opinions(reader, rows, cached_span_features(reader, rows, inputs.vectors))
    tops = [min(max(len(row.example.context) // _CHARACTERS_FOR_EACH_TOP, 1), _TOP) for row in rows]
    is_hit = ranks < ranks.new_tensor(tops)[:, None]
    order = beliefs.argsort(descending=True).tolist()
    missed = [at for at in order if not is_hit[at].any()]
    suspects = [
        Suspect(id=rows[at].id, reason="the reader is sure that the answer is elsewhere in the passage")
        for at in missed
        if beliefs[at] > _SURE
    ]
    if len(rows) < chance.MIN_ROWS:
        return Audit(suspects=suspects, floors=floors)
    hits = is_hit.float().mean().item()
    cited, reasons = cite(*(rows[at].id for at in missed or order)), []
    if hits < _CHANCE_HITS:
        reasons = [
            f"in {len(missed)} of {len(rows)} rows the answer is not where a reader would look, as in "
            f"{cited}: check that the answers and their offsets belong to these questions"
        ]
    elif hits < _SURE_HITS and _are_questions_misplaced(rows):
        reasons = [
            f"the questions of these {len(rows)} rows fit their answers no better than chance, as in "
            f"{cited}: check that the questions belong to these passages"
        ]
    return Audit(reasons=reasons, is_conclusive=True, suspects=suspects, floors=floors)


def _opinions(reader: Reader, rows: Rows, stored: Tensor) -> tuple[Rows, Tensor, Tensor]:
    """Gives the rows that can be read, the ranks of their answers' two ends, and the best span's belief."""
    usable = SpanFeatures.of(stored).targets.flatten(1).any(1)
    ranks, beliefs = stored.new_zeros(len(rows), 2).long(), stored.new_zeros(len(rows)).float()
    for part in usable.nonzero()[:, 0].split(256):
        states, targets = SpanFeatures.of(stored[part].to(reader.output.weight))
        logits = reader.output(states).masked_fill(~states.any(2, keepdim=True), -1e9)
        ranks[part] = (logits > (logits * targets).sum(1, keepdim=True)).sum(1).cpu()
        beliefs[part] = logits.softmax(1).amax(1).prod(1).cpu()
    return (
        [row for row, is_usable in zip(rows, usable, strict=True) if is_usable],
        ranks[usable],
        beliefs[usable],
    )


def _are_questions_misplaced(rows: Rows) -> bool:
    """Tests whether questions share no more words with the text around their answers than with others'."""
    examples = [row.example for row in rows[:: len(rows) // chance.MAX_ROWS + 1]]
    columns = [example.question for example in examples], list(map(_around_answer, examples))
    if any(len(set(column)) < chance.MIN_ROWS for column in columns):  # the same few, asked of every passage
        return False
    return not chance.beats_chance(chance.own_fit(chance.overlaps(*columns)), len(examples), level=0.02)


def _around_answer(example: QaExample) -> str:
    answer = example.answers[0]
    return example.context[max(answer.start - _NEARBY, 0) : answer.end + _NEARBY]
