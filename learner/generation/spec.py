"""How a generator is trained and judged."""

from collections.abc import Iterator, Sequence

from everlearn.core.examples import Row
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import bleu
from everlearn.generation.plain import plain_wording
from everlearn.generation.shapes import PLACEHOLDER, placeholders
from everlearn.generation.templates import align, tidied
from learner.generation.arper import learn
from learner.spec import Baseline, LearnerSpec, Metric
from learner.training import Domain

_MIN_MISMATCHES = 5
_SAMPLE = 1_000


def _baseline(domain: Domain[GenerationExample]) -> Baseline:
    """Takes half of plain wording's BLEU: rows in nearly plain words pass, and shuffled ones don't."""
    rows = list(domain.newly_held_out)
    points = _plain_bleu(rows, domain.name) / 2 if rows else 0.0
    return Baseline("served_bleu", [rows], points, "half of what plain wording gets,", is_random=False)


def _plain_bleu(rows: Sequence[Row[GenerationExample]], domain: str) -> float:
    acts = [row.example.act for row in rows]
    own = [tidied(row.example.act, row.example.text, domain) for row in rows]
    plain = [tidied(act, plain_wording(act), domain).template for act in acts]
    return 100 * bleu(plain, [row.shape for row in own], [row.template for row in own])


def _mismatched_texts(domain: Domain[GenerationExample]) -> Iterator[str]:
    """Rejects rows whose texts mostly say none of their acts' values.

    Such rows are not trained on. But the rows that have no value to check are then likely to be wrong too.
    """
    sample = domain.new[:: len(domain.new) // _SAMPLE + 1]
    rows = [align(row.example.act, row.example.text) for row in sample]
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
