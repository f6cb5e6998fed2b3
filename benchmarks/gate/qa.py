"""First uploads to a reader. Only the rules that need no training are run."""

import random
import re
from dataclasses import replace
from functools import cached_property

from benchmarks.gate import uploads
from benchmarks.gate.uploads import SIZES, Outcome, outcome_of, read, scrambled
from benchmarks.papers.course import VectorsInRam
from everlearn.core.settings import Settings
from everlearn.nn import pretrained
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.options import QaOptions
from everlearn.qa.reader import Reader
from learner.qa.audit import audit
from learner.training import TrainingInput


class Trials(uploads.Trials):
    def run(self, seed: int) -> list[Outcome]:
        draws, vectors = random.Random(f"{self.split} {seed}"), VectorsInRam()
        pool = [row for row in read(QaExample, self.data / "qa" / self.name, self.split) if row.answers]
        rows = draws.sample(pool, max(SIZES))
        anywhere = [_answered_from_anywhere(row, draws) for row in rows]
        tasks = {
            "answers from anywhere": anywhere,
            "questions scrambled": scrambled(rows, "question", draws),
            "sound": rows,
            "sound: 5% noise": [row if at % 20 else anywhere[at] for at, row in enumerate(rows)],
        }
        outcomes = []
        for name, examples in tasks.items():
            for size in SIZES:
                domain = self.domain(self.name, draws.sample(examples, size))
                inputs = TrainingInput([domain], QaOptions(), None, [], vectors, self.device, print)
                outcomes.append(outcome_of(name, size, audit(inputs, self._reader, size)))
        return outcomes

    @cached_property
    def _reader(self) -> Reader:
        return Reader(pretrained.load(pretrained.download(Settings().reader_backbone, "reader"), self.device))


def _answered_from_anywhere(example: QaExample, draws: random.Random) -> QaExample:
    """Takes three words of the passage, since another row's answer would be refused on upload."""
    words = list(re.finditer(r"\S+", example.context))
    first = draws.randrange(len(words) - 2)
    start, end = words[first].start(), words[first + 2].end()
    return replace(example, answers=(Answer(example.context[start:end], start),))
