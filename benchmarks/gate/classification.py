"""Uploads to a classifier that knows 15 labels from 20 rows each, or Yelp's five from 60."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from benchmarks.gate import uploads
from benchmarks.gate.uploads import SIZES, Outcome, outcome_of, read, scrambled, sorted_alone
from benchmarks.papers.course import Course, VectorsInRam
from everlearn.classification.classifier import Classifier
from everlearn.classification.example import ClassificationExample
from everlearn.classification.options import ClassificationOptions
from everlearn.core.episodes import Array, ExampleT
from everlearn.core.examples import Row
from everlearn.core.reports import Report
from everlearn.core.settings import Settings
from everlearn.core.stored_files import StoredFiles
from learner import chance
from learner.assessment import assess
from learner.classification.audit import audit
from learner.classification.heads import ClassificationInput
from learner.classification.spec import SPEC
from learner.mbpa.writing import distinct_rows

Examples = list[ClassificationExample]
Parent = tuple[Course[ClassificationExample], list[Report]]

_OLD_ROWS, _OLD_LABELS, _UPLOADED_LABELS = 300, 15, 10
_RELABELLED, _NOISE = 5, 0.05


class _VectorsByText(VectorsInRam):
    """Spoiling a row's label makes it another row, which need not be encoded again."""

    def __init__(self) -> None:
        super().__init__()
        self._ids: dict[str, int] = {}

    def get(
        self, encoder: str, rows: Sequence[Row[ExampleT]], compute: Callable[[Sequence[Row[ExampleT]]], Array]
    ) -> NDArray[np.float16]:
        texts = [Row(self._ids.setdefault(row.example.text, len(self._ids)), row.example) for row in rows]
        return super().get(encoder, texts, compute)


class Trials(uploads.Trials):
    def run(self, seed: int) -> list[Outcome]:
        draws = random.Random(f"{self.split} {seed}")
        earlier, later = self._pools(draws)
        old = draws.sample(sorted(earlier), min(_OLD_LABELS, len(earlier)))
        # Yelp has no other labels, so its model first learns one, three and five stars.
        fewer = old if len(earlier) > len(old) else sorted(old)[::2]
        close = self._closest(fewer, earlier)
        parent = self._taught(_drawn(earlier, old, _OLD_ROWS))
        lacking = parent if fewer is old else None
        empty: Parent = self._course(), []
        outcomes = []
        for size in SIZES:
            known, new = (_drawn(later, labels[:_UPLOADED_LABELS], size) for labels in (old, close))
            first = new if fewer is old else known
            for rows in (known, new):
                draws.shuffle(rows)
            spoiled = [
                *((name, parent, rows) for name, rows in _spoiled(known, "known labels", draws)),
                *((name, empty, rows) for name, rows in _spoiled(first, "a first task", draws)),
                ("two known labels swapped", parent, _swapped(known, *old[:2])),
                ("columns exchanged", parent, [ClassificationExample(one.label, one.text) for one in known]),
            ]
            outcomes += [self._judged(name, size, model, rows) for name, model, rows in spoiled]
            outcomes.append(self._judged("sound: 5% noise, a first task", size, empty, *_noisy(first, draws)))
            # A sound upload to a model takes a whole training, so each seed has one of three kinds.
            if seed % 3 == 0:
                lacking = lacking or self._taught(_drawn(earlier, fewer, _OLD_ROWS))
                outcomes.append(self._judged("sound: new labels close to old ones", size, lacking, new))
            elif seed % 3 == 1:
                stored = [row.example for row in draws.sample(parent[0].memory, _RELABELLED)]
                rows = known[_RELABELLED:] + _flipped(stored, old, draws)
                outcomes.append(
                    self._judged("sound: known labels, and five relabellings", size, parent, rows)
                )
            else:
                outcomes.append(
                    self._judged("sound: 5% noise, known labels", size, parent, *_noisy(known, draws))
                )
        return outcomes

    def _judged(
        self, upload: str, size: int, parent: Parent, examples: Examples, flipped: Examples | None = None
    ) -> Outcome:
        course, ancestors = parent
        inputs = _with_later_rows_winning(course.inputs(self.domain("new", examples)))
        kept = [row for domain in inputs.domains for row, _ in domain.remembered]
        audited = audit(inputs, self._encoder, distinct_rows(kept, inputs.uploaded_rows))
        wrong = {row.id for row in inputs.uploaded_rows if row.example in (flipped or ())}
        listed = {suspect.id for suspect in audited.suspects}
        suspects = (
            {"flipped": len(wrong), "listed": len(listed), "found": len(wrong & listed)} if flipped else {}
        )
        if audited.reasons or not ancestors:  # training could not change the verdict
            return outcome_of(upload, size, audited, suspects)
        _, verdict = assess(SPEC, inputs, SPEC.learn(inputs), ancestors, Settings().gate_margin)
        return outcome_of(upload, size, verdict, suspects)

    def _taught(self, examples: Examples) -> Parent:
        course, domain = self._course(), self.domain("old", examples)
        inputs = course.inputs(domain)
        scores, verdict = assess(SPEC, inputs, course.teach(domain), [], 0)
        files = dict(course.files or {})
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        course.files = StoredFiles(checksums, lambda name, _: files[name])  # or each task would hash them
        self._encoder = Classifier.load(course.files, self.device).key_encoder
        return course, [Report(tasks=scores, training={}, notes=[], seconds=0, gate=verdict)]

    def _course(self) -> Course[ClassificationExample]:
        # Tuning a specialist for each of a thousand tasks would take a day.
        options = ClassificationOptions(backbone=Settings().classifier_backbone, tune_below=0)
        return Course(SPEC.learn, options, self.device, self._vectors)

    def _pools(self, draws: random.Random) -> tuple[dict[str, Examples], dict[str, Examples]]:
        """Gives the rows for earlier tasks and for uploads, by label, in a random order."""
        pools = [
            {label: draws.sample(rows, len(rows)) for label, rows in one.items()} for one in self._splits
        ]
        return pools[0], pools[1]

    def _closest(self, labels: list[str], pool: dict[str, Examples]) -> list[str]:
        """Ranks the other labels by how many words their texts share with those of one of `labels`."""
        others = sorted(pool.keys() - set(labels))
        texts = {label: " ".join(example.text for example in rows[:30]) for label, rows in pool.items()}
        likeness = chance.overlaps([texts[one] for one in others], [texts[one] for one in labels]).amax(1)
        return [others[at] for at in likeness.argsort(descending=True).tolist()]

    @cached_property
    def _splits(self) -> list[dict[str, Examples]]:
        folder = self.data / "classification" / self.name
        train = read(ClassificationExample, folder, "train")
        sides = (
            (train[::2], train[1::2])
            if self.split == "train"
            else (train, read(ClassificationExample, folder, self.split))
        )
        grouped: list[dict[str, Examples]] = [defaultdict(list), defaultdict(list)]
        for groups, examples in zip(grouped, sides, strict=True):
            for example in examples:
                groups[example.label].append(example)
        return grouped

    @cached_property
    def _vectors(self) -> VectorsInRam:
        return _VectorsByText()


def _drawn(pool: dict[str, Examples], labels: list[str], count: int) -> Examples:
    return [one for turn in zip_longest(*(pool[label] for label in labels)) for one in turn if one][:count]


def _spoiled(examples: Examples, where: str, draws: random.Random) -> Iterator[tuple[str, Examples]]:
    yield f"scrambled, {where}", scrambled(examples, "label", draws)
    yield f"sorted, {where}", sorted_alone(examples, "label")
    order = labels = sorted({example.label for example in examples})
    while order == labels:
        order = draws.sample(labels, len(labels))
    grouped = sorted(examples, key=lambda example: order.index(example.label))
    yield f"sorted after grouping by label, {where}", sorted_alone(grouped, "label")


def _swapped(examples: Examples, one: str, other: str) -> Examples:
    return [replace(row, label={one: other, other: one}.get(row.label, row.label)) for row in examples]


def _flipped(examples: Examples, labels: list[str], draws: random.Random) -> Examples:
    return [replace(row, label=draws.choice([one for one in labels if one != row.label])) for row in examples]


def _noisy(examples: Examples, draws: random.Random) -> tuple[Examples, Examples]:
    """Gives the rows with some labels flipped, and those rows."""
    count = round(_NOISE * len(examples))
    flipped = _flipped(examples[:count], sorted({one.label for one in examples}), draws)
    return flipped + examples[count:], flipped


def _with_later_rows_winning(inputs: ClassificationInput) -> ClassificationInput:
    """Does what the store does with rows that have the same text."""
    last = {row.example.query: row.id for domain in inputs.domains for row in domain.rows}

    out = {row.id for domain in inputs.domains for row in domain.rows} - set(last.values())
    domains = [domain.without(out) for domain in inputs.domains]
    overruled = [row for row in inputs.uploaded_rows if row.id in out]
    return replace(inputs, domains=domains, overruled_uploads=overruled)
