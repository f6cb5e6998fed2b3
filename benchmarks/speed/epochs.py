"""An epoch of ARPER over one of fine-tuning, with the Fisher information spread over the epochs."""

import copy
import time
from collections import Counter

from benchmarks.papers.course import Course
from benchmarks.running import read_rows
from benchmarks.speed.side_by_side import Figures
from benchmarks.speed.workloads import Workloads
from everlearn.core.examples import Row
from everlearn.core.reports import Progress
from everlearn.core.settings import Limits
from everlearn.generation.example import GenerationExample
from everlearn.generation.options import GenerationOptions
from everlearn.nn.device import Device
from learner.generation import arper
from learner.training import Domain

_EXEMPLARS, _NEW_ROWS, _HELD_OUT = 250, 1_000, 100


class _Stopwatch:
    """Adds up the time after each stage is announced."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = Counter()  # type: ignore[assignment]
        self._stage, self._since = "", time.perf_counter()

    def __call__(self, progress: Progress) -> None:
        self.seconds[self._stage] += time.perf_counter() - self._since
        self._stage, self._since = progress.stage, time.perf_counter()


def epoch_costs(loads: Workloads, backbone: str, device: Device) -> Figures:
    def rows(name: str, split: str, first_id: int, count: int) -> list[Row[GenerationExample]]:
        found, limits = read_rows(loads.data / "generation" / "sgd" / name / f"{split}.jsonl.gz"), Limits()
        return [
            Row(id, GenerationExample.parse(row, limits)) for id, row in enumerate(found[:count], first_id)
        ]

    def domain(name: str, first_id: int, count: int) -> Domain[GenerationExample]:
        # A fixed course needs no held-out rows.
        held_out = rows(name, "valid", first_id + count, _HELD_OUT if backbone == "sclstm" else 0)
        return Domain(name, count, rows(name, "train", first_id, count), [], held_out)

    first = Course(arper.learn, GenerationOptions(backbone=backbone, epochs=1), device)
    first.teach(domain("hotels", 0, _EXEMPLARS + 20))  # a few rows are not fit to train on
    figures: Figures = {}
    methods = {
        "finetune": GenerationOptions(backbone=backbone, method="finetune"),
        "arper": GenerationOptions(backbone=backbone, rehearsal_ratio=0),
    }
    if (default := GenerationOptions(backbone=backbone)).training(_NEW_ROWS, 1).rehearsal_ratio:
        methods["rehearsing"] = default
    for method, options in methods.items():
        course, watch = copy.deepcopy(first), _Stopwatch()
        course.options = options
        training = course.teach(domain("restaurants", 1_000, _NEW_ROWS), on_progress=watch).training
        seconds = sum(watch.seconds[stage] for stage in ("consolidating", "rehearsing", "training"))
        figures[method] = training | {
            "fisher_seconds": watch.seconds["consolidating"],
            "seconds_an_epoch": seconds / training["epochs"],
        }
    return figures
