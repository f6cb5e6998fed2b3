"""Classification through HTTP with default options: intents in increments, the five sets, and corrections."""

import random
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.running import (
    Steps,
    argument_parser,
    ask,
    learn_once,
    read_rows,
    write_result,
)
from service.local_server import LocalServer

Rows = list[dict[str, Any]]

FIVE_SETS = ["yelp", "agnews", "dbpedia", "amazon", "yahoo"]  # the paper's first order
ROWS_OF_EACH_SET = 3_000
LABELS_OF_A_TASK = 11
CORRECTIONS = 50


def classify(server: LocalServer, rows: Rows, **fields: Any) -> Rows:
    ordered = sorted(range(len(rows)), key=lambda index: len(rows[index]["text"]))  # less padding
    replies = ask(server, "/classify", [{"text": rows[index]["text"], **fields} for index in ordered])
    return [reply for _, reply in sorted(zip(ordered, replies, strict=True))]


def accuracy(rows: Rows, replies: Rows) -> float:
    return 100 * fmean(row["label"] == reply["label"] for row, reply in zip(rows, replies, strict=True))


def calibration_error(rows: Rows, replies: Rows) -> float:
    """The mean gap between score and accuracy, in points, over ten bins of scores."""
    gaps: dict[int, float] = defaultdict(float)
    for row, reply in zip(rows, replies, strict=True):
        gaps[min(int(10 * reply["score"]), 9)] += reply["score"] - (row["label"] == reply["label"])
    return 100 * sum(map(abs, gaps.values())) / len(rows)


def auroc(higher: list[float], lower: list[float]) -> float:
    ranked = sorted(lower)
    return fmean(bisect_left(ranked, value) + bisect_right(ranked, value) for value in higher) / (
        2 * len(lower)
    )


def learn_in_turn(server: LocalServer, steps: Steps, tasks: dict[str, Rows]) -> dict[str, Any]:
    learned = [steps.once(name, learn_once, server, name, rows) for name, rows in tasks.items()]
    return {
        "seconds_until_live": {task["name"]: task["seconds"] for task in learned},
        "seconds_in_all": sum(task["seconds"] for task in learned),
        "adaptation_step": learned[-1]["report"]["training"]["adaptation_step"],
        "tuned_labels": learned[-1]["report"]["training"]["tuned_labels"],
    }


def scored(server: LocalServer, test: Rows, replies: Rows) -> dict[str, float]:
    return {
        "accuracy": accuracy(test, replies),
        "unadapted_accuracy": accuracy(test, classify(server, test, adaptation="none")),
        "calibration_error": calibration_error(test, replies),
    }


def increments(folder: Path) -> dict[str, Rows]:
    """A set's training rows as tasks: by their domains, or else by groups of labels."""
    rows, tasks = read_rows(folder / "train.jsonl.gz"), defaultdict(list)
    if "domain" in rows[0]:
        for row in rows:
            tasks[row["domain"]].append(row)
        return dict(sorted(tasks.items()))
    labels = sorted({row["label"] for row in rows})
    random.Random(0).shuffle(labels)
    return {
        f"labels {at + 1} to {at + LABELS_OF_A_TASK}": [
            row for row in rows if row["label"] in labels[at : at + LABELS_OF_A_TASK]
        ]
        for at in range(0, len(labels), LABELS_OF_A_TASK)
    }


def clinc150(server: LocalServer, steps: Steps, data: Path) -> dict[str, Any]:
    result = learn_in_turn(server, steps, increments(data / "clinc150"))
    test = read_rows(data / "clinc150" / "test.jsonl.gz")
    inside, outside = (
        classify(server, test),
        classify(server, read_rows(data / "clinc150" / "oos_test.jsonl.gz")),
    )
    result["out_of_scope"] = {
        "auroc": auroc(*([reply["familiarity"] for reply in replies] for replies in (inside, outside))),
        "caught": 100 * fmean(reply["out_of_scope"] for reply in outside),
        "false_alarms": 100 * fmean(reply["out_of_scope"] for reply in inside),
    }
    return result | scored(server, test, inside)


def banking77(server: LocalServer, steps: Steps, data: Path) -> dict[str, Any]:
    test = read_rows(data / "banking77" / "test.jsonl.gz")
    result = learn_in_turn(server, steps, increments(data / "banking77"))
    for taught in server.http.get("/memory", params={"taught": True}).json()[
        "items"
    ]:  # by a run that was cut off
        server.http.delete(f"/memory/{taught['id']}").raise_for_status()
    before = classify(server, test)
    result |= scored(server, test, before)

    wrong = [index for index, row in enumerate(test) if row["label"] != before[index]["label"]]
    corrected = random.Random(0).sample(wrong, CORRECTIONS)
    right_at_once, times = 0, []
    for row in (test[index] for index in corrected):
        started = time.perf_counter()
        server.post("/memory", {"examples": [row]})
        times.append(1000 * (time.perf_counter() - started))
        right_at_once += server.post("/classify", {"text": row["text"]})["label"] == row["label"]
    others = [index for index in range(len(test)) if index not in corrected]
    rows = [test[index] for index in others]
    result["corrections"] = {
        "right_at_once": right_at_once,
        "milliseconds_to_teach": median(times),
        "others_before": accuracy(rows, [before[index] for index in others]),
        "others_after": accuracy(rows, classify(server, rows)),
    }
    return result


def five_sets(server: LocalServer, steps: Steps, data: Path) -> dict[str, Any]:
    def tested(name: str) -> dict[str, float]:
        test = read_rows(data / name / "test.jsonl.gz")
        replies = classify(server, test)
        return {"accuracy": accuracy(test, replies), "calibration_error": calibration_error(test, replies)}

    trains = {name: read_rows(data / name / "train.jsonl.gz") for name in FIVE_SETS}
    tasks = {name: random.Random(0).sample(rows, ROWS_OF_EACH_SET) for name, rows in trains.items()}
    result = learn_in_turn(server, steps, tasks)
    sets = {name: steps.once(f"test {name}", tested, name) for name in FIVE_SETS}
    return result | {"sets": sets, "accuracy": fmean(scores["accuracy"] for scores in sets.values())}


RUNS: dict[str, Callable[[LocalServer, Steps, Path], dict[str, Any]]] = {
    "clinc150": clinc150,
    "banking77": banking77,
    "five_sets": five_sets,
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=RUNS, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or RUNS:
        with LocalServer(arguments.work / name) as server:
            server.wait_for_log("waiting for tasks")
            steps = Steps(arguments.work / name)
            write_result(
                name, steps.once("result", RUNS[name], server, steps, arguments.data / "classification")
            )


if __name__ == "__main__":
    main()
