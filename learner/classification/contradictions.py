"""Finds new rows that contradict what the parent's rows say of the same labels."""

from collections import Counter
from collections.abc import Iterator

import torch
from torch import Tensor

from everlearn.classification.classifier import Rows, texts_of
from everlearn.core.errors import excerpt
from everlearn.core.reports import cite
from learner.classification.probe import Probe

_MIN_OLD_ROWS = 3  # of a label, for the parent to have an opinion of it
_SLIP = 0.05  # the chance of one wrong label, which bounds what one row can prove
_SWAP_EVIDENCE = 5.0  # in log-odds
_MIN_SWAPPED = 2  # rows each way: one each way may be two corrections of the model's mistakes
_MIN_WRONG, _MIN_WRONG_OF_A_LABEL = 10, 6
_SURE = 0.8


class Opinion:
    """What a probe of the parent's rows makes of the new rows whose labels it knows."""

    def __init__(self, probe: Probe, rows: Rows, pooled: Tensor) -> None:
        self._probe = probe
        columns = {label: at for at, label in enumerate(probe.labels) if probe.sizes[at] >= _MIN_OLD_ROWS}
        known = [at for at, row in enumerate(rows) if row.example.label in columns]
        self.rows = [rows[at] for at in known]
        self._truth = torch.tensor([columns[row.example.label] for row in self.rows], dtype=torch.long)
        self._scores = probe.scores(pooled, texts_of(rows))[known]
        self._mislabel_chances = probe.mislabel_chances(self._scores, self._truth)

    @property
    def agreed(self) -> int:
        """How many of the rows it would give their own label."""
        return int((self._scores.argmax(1) == self._truth).sum()) if len(self._probe.labels) > 1 else 0

    def swaps(self) -> Iterator[tuple[str, str, Rows]]:
        """Yields each two labels whose new rows are more like each other's old ones, with those rows."""
        totals = self._scores.new_zeros(2 * [len(self._probe.labels)]).index_add_(
            0, self._truth, self._scores
        )
        prefers = totals > totals.diagonal()[:, None]
        for one, other in (prefers & prefers.T).triu().nonzero().tolist():
            odds = self._log_odds(one, other)
            signs = (self._truth == other).float() - (self._truth == one).float()
            evidence = signs * ((odds.sigmoid() + _SLIP) / ((-odds).sigmoid() + _SLIP)).log()
            sides = evidence[signs < 0].sum(), evidence[signs > 0].sum()
            has_rows = min((evidence[side * signs > 0] > 0).sum() for side in (-1, 1)) >= _MIN_SWAPPED
            if has_rows and min(sides) > 0 and sum(sides) > _SWAP_EVIDENCE:
                yield self._probe.labels[one], self._probe.labels[other], self._likeliest(evidence, 0)

    def wrong_labels(self) -> Iterator[str]:
        """Gives a reason if it is sure that most rows have the wrong label, or most rows of one label."""
        is_wrong = self._mislabel_chances > _SURE
        guesses = self._scores.argmax(1)
        pairs = Counter(zip(self._truth[is_wrong].tolist(), guesses[is_wrong].tolist(), strict=True))
        is_explained = False
        for (given, guess), count in pairs.items():
            is_own = self._truth == given
            if count >= _MIN_WRONG_OF_A_LABEL and 2 * count > is_own.sum():
                is_explained = True
                one, other = (excerpt(self._probe.labels[at]) for at in (given, guess))
                yield (
                    f"{count} of {is_own.sum()} rows with the label {one} are like the earlier rows of "
                    f"{other}: check the label in {self._cited(self._mislabel_chances * is_own)}"
                )
        if not is_explained and is_wrong.sum() >= _MIN_WRONG and 2 * is_wrong.sum() > len(self.rows):
            yield (
                f"{is_wrong.sum()} of {len(self.rows)} rows with known labels contradict the earlier rows, "
                f"such as {self._cited(self._mislabel_chances)}: check that the labels belong to these texts"
            )

    def _log_odds(self, one: int, other: int) -> Tensor:
        """Gives each row's odds of `one` against `other`, as if the old rows' margins were normal."""
        margins = self._probe.left_out[:, one] - self._probe.left_out[:, other]
        ones, others = (margins[self._probe.truth == label] for label in (one, other))
        variance = torch.cat([ones - ones.mean(), others - others.mean()]).square().mean() + 1e-4
        gap = (ones.mean() - others.mean()).clamp(min=0)
        middle = (ones.mean() + others.mean()) / 2
        return (self._scores[:, one] - self._scores[:, other] - middle) * gap / variance

    def _likeliest(self, values: Tensor, above: float) -> Rows:
        return [self.rows[at] for at in values.argsort(descending=True).tolist() if values[at] > above]

    def _cited(self, chances: Tensor) -> str:
        return cite(*(row.id for row in self._likeliest(chances, _SURE)))
