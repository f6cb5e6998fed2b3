"""How a generator is trained and judged."""

from collections.abc import Iterator, Sequence

from everlearn.core.examples import Row
from everlearn.generation.delexicalizer import Delexicalizer, TaskRow
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import bleu
from everlearn.generation.shapes import PLACEHOLDER, placeholders
from learner.generation.arper import learn
from learner.spec import Baseline, LearnerSpec, Metric
from learner.training import Domain

_MIN_MISMATCHES = 5
_SAMPLE = 1_000


def _baseline(domain: Domain[GenerationExample]) -> Baseline:
    """Takes half of plain wording's BLEU: rows in nearly plain words pass, and shuffled ones don't."""
    rows = list(domain.newly_held_out)
    points = _plain_bleu(rows, domain) / 2 if rows else 0.0
    return Baseline("served_bleu", [rows], points, "half of what plain wording gets,", is_random=False)


def _plain_bleu(rows: Sequence[Row[GenerationExample]], domain: Domain[GenerationExample]) -> float:
    delexicalizer = _delexicalizer(domain)
    own = delexicalizer.rows((domain.name, row.example) for row in rows)
    plain = [delexicalizer.language(row.shape).plain(row.shape, {}) for row in own]
    return 100 * bleu(plain, [row.shape for row in own], [row.template for row in own])


def _sample(domain: Domain[GenerationExample]) -> list[TaskRow]:
    return [(domain.name, row.example) for row in domain.new[:: len(domain.new) // _SAMPLE + 1]]


def _delexicalizer(domain: Domain[GenerationExample]) -> Delexicalizer:
    return Delexicalizer.learned(_sample(domain))


def _mismatched_texts(domain: Domain[GenerationExample]) -> Iterator[str]:
    """Rejects rows whose texts mostly say none of their acts' values.

    Such rows are not trained on. But the rows that have no value to check are then likely to be wrong too.
    """
    rows = _delexicalizer(domain).rows(_sample(domain))
    with_values = [row for row in rows if placeholders(row.shape)]
    mismatches = sum(not PLACEHOLDER.search(row.template) for row in with_values)
    if mismatches >= _MIN_MISMATCHES and 2 * mismatches > len(with_values):
        yield (
            f"in {mismatches} of {len(with_values)} rows of {domain.name!r} that have values, the text says "
            "none of them; was one column sorted or shifted?"
        )


SPEC = LearnerSpec(
    learn,
    Metric("served_bleu", factor=100),
    _baseline,
    case_metric=Metric("plain", factor=-1, offset=100),
    check_rows=_mismatched_texts,
)
