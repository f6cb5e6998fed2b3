"""Checks a classification task's rows against chance, against each other, and against the parent's.

A task is rejected if its texts are no more like their label than after a shuffle, if its text and label
columns are exchanged, or if its labels' names describe each other's texts. It is also rejected if a fit on
the parent's rows is sure that known labels are swapped or wrong. Giving stored texts other labels is taken to
be meant, for up to half of a label's rows. A replacement may swap two labels back, if their names then fit
better.

A suspect is a row to which a fit on all the other rows gives another label, with some confidence.
"""

import random
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.characters import character_features
from everlearn.classification.classifier import Rows, pooled_rows, texts_of
from everlearn.classification.twins import spelling_twins, twin_note
from everlearn.core.errors import excerpt
from everlearn.core.reports import Suspect, cite
from everlearn.nn.encoder import Encoder
from learner import chance
from learner.classification.contradictions import Opinion
from learner.classification.heads import ClassificationInput, evenly_sampled
from learner.classification.label_names import described_labels, spaced
from learner.classification.probe import Probe
from learner.mbpa.writing import without
from learner.training import Audit, Floor

_MAX_NEW, _MAX_OLD, _MAX_NAMES = 20_000, 2_000, 500
_MAX_LABELS = 2_000  # the probe's tables grow with their square
_OLD_FOR_EACH_NEW = 30  # so that a small task stays quick
_TESTED_OF_A_LABEL = 80
_ROWS_FOR_NEIGHBOURS = 100
_SUSPECT_FROM = 0.15
_MIN_PEERS = 3  # a label with fewer rows says too little of what it means
_MIN_MISNAMED = 3
_TWIN_ROWS, _TWIN_CONFUSION = 5, 0.33
_CHECK = "check that the labels belong to these texts"


def audit(inputs: ClassificationInput, encoder: Encoder, memory: Rows) -> Audit:
    """Finds reasons to reject the rows, and the rows and labels to look at."""
    if reasons := list(_exchanged_columns(inputs)):
        return Audit(reasons)
    if len({row.example.label for row in inputs.audited_rows}) > _MAX_LABELS:
        return Audit()
    rows = _Rows(inputs, encoder, memory)
    beats_chance = rows.beat_chance()
    can_tell = rows.informative() >= chance.MIN_ROWS
    if can_tell and not beats_chance and not rows.are_mostly_swapped():
        reasons = [
            f"the labels of these {len(rows.new)} rows fit their texts no better than chance, as in "
            f"{cite(*(row.id for row in rows.missed() or rows.new))}: {_CHECK}"
        ]
    reasons = reasons or list(rows.contradictions()) or list(_misnamed(inputs.uploaded_rows[:_MAX_NEW]))
    opinion = rows.opinion
    is_confirmed = bool(opinion and opinion.agreed >= _MIN_PEERS and 2 * opinion.agreed > len(rows.new))
    known = {row.example.label for row in inputs.known_among(memory)}
    spelled = list(spelling_twins([row.example.label for row in rows.new], known))
    confused = [pair for pair in rows.confused() if beats_chance or not can_tell]
    return Audit(
        reasons=reasons,
        is_conclusive=beats_chance or is_confirmed,
        suspects=rows.suspects(),
        twin_labels=list({frozenset(pair): list(pair) for pair in (*confused, *spelled)}.values()),
        notes=[twin_note(*pair) for pair in spelled],
        floors=list(rows.floors()) if inputs.options.method == "mbpa" else [],
    )


class _Rows:
    """A task's rows and a sample of the earlier ones, with their frozen features."""

    def __init__(self, inputs: ClassificationInput, encoder: Encoder, memory: Rows) -> None:
        self._inputs, self._encoder = inputs, encoder
        self.new = evenly_sampled(inputs.audited_rows, _MAX_NEW, inputs.options.seed)
        self._sizes = Counter(row.example.label for row in self.new)
        self._old = self._sampled(without(memory, inputs.audited_rows))
        self._kept = {row.id for row in memory}
        named = [label for label, _ in self._sizes.most_common(_MAX_NAMES)]
        self._names = dict(
            zip(named, encoder.encode(list(map(spaced, named))).pooled.float().cpu(), strict=True)
        )
        both = [*self.new, *self._old]
        self._probe = Probe(
            self._pooled(both), texts_of(both), [row.example.label for row in both], self._names
        )

    def beat_chance(self) -> bool:
        """Tests whether texts are like the other texts of their label, and like its name."""
        rows = self._tested
        labels = list(dict.fromkeys(row.example.label for row in rows))
        old = [row for row in self._old if row.example.label in labels]
        tops = self._pooled([*rows, *old])[:, -1]
        texts, earlier = _centred(tops).split([len(rows), len(old)])
        meanings = _centred(torch.stack([self._names.get(label, tops[:1] * 0)[-1] for label in labels]))
        columns = torch.tensor([labels.index(row.example.label) for row in (*rows, *old)])
        given, old_given = columns.split([len(rows), len(old)])
        meanings = meanings.index_add(0, old_given, earlier)

        def fit(order: Tensor) -> Tensor:
            return meanings.index_add(0, given[order], texts).square().sum()

        if chance.beats_chance(fit, len(rows)) or _share_neighbours_labels(texts, given):
            return True
        # Texts that the encoder can't tell apart, such as emoji, may still be spelled alike.
        spelled = _centred(character_features(texts_of(rows)))
        sums = spelled.new_zeros(len(labels), spelled.shape[1])
        return chance.beats_chance(
            lambda order: sums.index_add(0, given[order], spelled).square().sum(), len(rows), 0.001
        )

    def informative(self) -> int:
        """Counts the rows that the test can learn from: those with a peer, outside the commonest label."""
        sizes = Counter(row.example.label for row in self._tested)
        old = {row.example.label for row in self._old}
        return sum(size for label, size in sizes.most_common()[1:] if size > 1 or label in old)

    @cached_property
    def opinion(self) -> Opinion | None:
        """The parent's, of the new rows. A few that relabel its own texts are taken to be meant."""
        parent = self._inputs.parent_memory
        sizes = Counter(row.example.label for row in parent)
        if not self._inputs.parent or not any(label in sizes for label in self._sizes):
            return None
        earlier = {row.example.query: row.example.label for row in parent}
        relabelled = {
            row.id: label
            for row in self.new
            if (label := earlier.get(row.example.query, row.example.label)) != row.example.label
        }
        moved = Counter(relabelled.values())
        meant = {row_id for row_id, label in relabelled.items() if 2 * moved[label] <= sizes[label]}
        rows = [row for row in self.new if row.id not in meant]
        judges = self._sampled(parent)
        probe = Probe(self._pooled(judges), texts_of(judges), [row.example.label for row in judges], {})
        return Opinion(probe, rows, self._pooled(rows)) if rows else None

    def are_mostly_swapped(self) -> bool:
        """Rows of two swapped labels fit worse than chance too, but there is more to say of them."""
        return any(
            2 * len(rows) > len(self.new) for *_, rows in (self.opinion.swaps() if self.opinion else ())
        )

    def missed(self) -> Rows:
        """Gives the new rows that the probe gives another label."""
        is_right = (self._probe.left_out.argmax(1) == self._probe.truth).tolist()
        return [row for row, right in zip(self.new, is_right, strict=False) if not right]

    def contradictions(self) -> Iterator[str]:
        if not self.opinion:
            return
        swaps = list(self.opinion.swaps())
        for one, other, rows in swaps:
            if not self._mends(one, other):
                yield (
                    f"the labels {excerpt(one)} and {excerpt(other)} seem to be swapped, since the earlier "
                    f"rows have them the other way round: check {cite(*(row.id for row in rows))}"
                )
        if not swaps and not self._mends(*self._sizes):
            yield from self.opinion.wrong_labels()

    def suspects(self) -> list[Suspect]:
        probe, count = self._probe, len(self.new)
        # A label with one row is no better a guess than the row's own.
        scores, truth = probe.left_out[:count].masked_fill(probe.sizes == 1, -1), probe.truth[:count]
        guesses = scores.argmax(1)
        chances = (
            probe.mislabel_chances(scores, truth) * (guesses != truth) * (probe.sizes[truth] >= _MIN_PEERS)
        )
        order = chances.argsort(descending=True)[: int((chances > _SUSPECT_FROM).sum())]
        found = ((self.new[at], probe.labels[guesses[at]]) for at in order.tolist())
        return [
            Suspect(id=row.id, reason=f"it is more like the rows of {excerpt(label)}", suggestion=label)
            for row, label in found
        ]

    def confused(self) -> Iterator[tuple[str, str]]:
        """Yields each two labels whose rows are taken for each other about as often as for themselves."""
        probe = self._probe
        counts = torch.zeros(2 * [len(probe.labels)])
        counts.index_put_((probe.truth, probe.left_out.argmax(1)), torch.tensor(1.0), accumulate=True)
        is_confused = counts + counts.T >= _TWIN_CONFUSION * (probe.sizes + probe.sizes[:, None])
        has_rows = probe.sizes.minimum(probe.sizes[:, None]) >= _TWIN_ROWS
        for one, other in (is_confused & has_rows).triu(1).nonzero().tolist():
            if probe.labels[one] in self._sizes:  # the new rows' labels come first
                yield probe.labels[one], probe.labels[other]

    def floors(self) -> Iterator[Floor]:
        """Training a whole network can fail on sound rows, which the probe then does far better on."""
        points = {row.id: 100 for row in self.new} | {row.id: 0 for row in self.missed()}
        for domain in self._inputs.domains:
            if rows := [row for row in domain.newly_scored if row.id in points]:
                half = fmean(points[row.id] for row in rows) / 2
                yield Floor(domain.name, rows, half, "half of what the frozen backbone gets,")

    def _mends(self, *labels: str) -> bool:
        """Tells whether the task takes these labels' earlier rows out of use, and fits the names better."""
        named = [label for label in labels if label in self._names]
        old = [row for row in self._inputs.parent_memory if row.example.label in named]
        if 2 * sum(row.id in self._kept for row in old) >= len(old):
            return False
        names = dict(zip(named, _centred(torch.stack([self._names[one][-1] for one in named])), strict=True))

        def fit(rows: Rows) -> float:
            rows = [row for row in rows if row.example.label in names]
            texts = _centred(self._pooled(rows)[:, -1])
            return fmean(
                (text @ names[row.example.label]).item() for row, text in zip(rows, texts, strict=True)
            )

        return fit(self.new) > fit(old)

    @cached_property
    def _tested(self) -> Rows:
        """Samples whole labels, since the test needs rows that share one."""
        labels = random.Random(0).sample(list(self._sizes), len(self._sizes))
        places = {label: place for place, label in enumerate(labels)}
        rows = evenly_sampled(self.new, _TESTED_OF_A_LABEL * max(len(labels), 5), 0)
        return sorted(rows, key=lambda row: places[row.example.label])[: 5 * chance.MAX_ROWS]

    def _sampled(self, old: Rows) -> Rows:
        """Samples earlier rows: up to half from the task's own labels, and the rest from the others."""
        count = min(_MAX_OLD, _OLD_FOR_EACH_NEW * max(len(self.new), 10))
        own = evenly_sampled([row for row in old if row.example.label in self._sizes], count, 0)
        others = [row for row in old if row.example.label not in self._sizes]
        return [*own, *evenly_sampled(others, max(count - len(own), count // 2), 0)]

    def _pooled(self, rows: Rows) -> Tensor:
        return pooled_rows(self._encoder, rows, self._inputs.vectors).float()


def _share_neighbours_labels(texts: Tensor, labels: Tensor) -> bool:
    """A label that has several separate groups of texts may show only in each text's nearest neighbours."""
    if len(texts) < _ROWS_FOR_NEIGHBOURS:
        return False
    nearest = (texts @ texts.T).fill_diagonal_(-1).topk(_MIN_PEERS).indices
    return chance.beats_chance(
        lambda order: (labels[order][nearest] == labels[order, None]).sum(), len(texts), 0.001
    )


def _centred(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors - vectors.mean(0), dim=1)


def _exchanged_columns(inputs: ClassificationInput) -> Iterator[str]:
    examples = [row.example for row in (*inputs.uploaded_rows, *inputs.overruled_uploads)]
    texts, labels = {one.query for one in examples}, {one.label.casefold() for one in examples}
    known = {row.example.label.casefold() for row in inputs.parent_memory}
    are_labels_longer = sum(len(one.label) - len(one.text) for one in examples) > 0
    are_texts_known_labels = 2 * len(texts & known) > len(texts) and len(labels - known) >= _MIN_PEERS
    has_more_labels = len(labels) > max(len(texts), chance.MIN_ROWS - 1)
    is_mostly_overruled = len(inputs.overruled_uploads) > len(texts)
    if (are_labels_longer and are_texts_known_labels) or (
        has_more_labels and (are_labels_longer or is_mostly_overruled)
    ):
        yield (
            f"its {len(examples)} rows have {len(labels)} labels and {len(texts)} different texts, as in "
            f"{cite(inputs.uploaded_rows[0].id)}: check that the two columns are not exchanged"
        )


def _misnamed(rows: Rows) -> Iterator[str]:
    described = described_labels(rows)
    wrong = {name: label for name, label in described.items() if label != name}
    is_general = len(set(wrong.values())) >= _MIN_MISNAMED and 2 * len(wrong) > len(described)
    for name, label in wrong.items():
        if is_general or wrong.get(label) == name:
            count = f"{len(wrong)} labels are named for other labels' texts"
            yield (
                f"{count}. The words of {excerpt(name)} mark the texts of {excerpt(label)}, in "
                f"{cite(*(row.id for row in rows if row.example.label == label))}: {_CHECK}"
            )
            return
