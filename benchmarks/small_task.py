"""Times a task of ten rows until it is live, on classifiers of several sizes."""

from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.running import argument_parser, learn_once, read_rows, write_result
from service.local_server import LocalServer

_MODELS = ((5, 8), (15, 20), (30, 25), (100, 30))  # labels, and rows of each
_TASKS = 5


def main() -> None:
    by_label = defaultdict(list)
    data = argument_parser(__doc__).parse_args().data
    for row in read_rows(data / "classification" / "clinc150" / "train.jsonl.gz"):
        by_label[row["label"]].append({"text": row["text"], "label": row["label"]})
    groups, seconds = [by_label[label] for label in sorted(by_label)], {}
    for labels, each in _MODELS:
        with TemporaryDirectory() as folder, LocalServer(Path(folder)) as server:
            learn_once(server, "old", [row for group in groups[:labels] for row in group[:each]])
            # Each brings a new label, and more rows of an old one.
            tasks = [
                learn_once(server, f"new {n}", groups[-1 - n][:5] + groups[n][-5:]) for n in range(_TASKS)
            ]
            seconds[str(labels * each)] = median(task["seconds"] for task in tasks)
    write_result("small_task", {"median_seconds_by_rows": seconds})


if __name__ == "__main__":
    main()
