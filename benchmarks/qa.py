"""Question answering through HTTP with default options: three sets in turn, and what the reader keeps."""

import json
import random
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from benchmarks.running import (
    Steps,
    argument_parser,
    ask,
    learn_once,
    read_rows,
    write_result,
)
from everlearn.qa.example import QaExample
from everlearn.qa.metrics import answer_f1
from learner.qa.unanswerable import unanswerable_pairs
from service.local_server import LocalServer

Rows = list[dict[str, Any]]

TASKS = ["newsqa", "quac", "squadshifts_amazon"]
ROWS_OF_EACH_TASK = 500


def request(row: dict[str, Any], **fields: Any) -> dict[str, Any]:
    return {"question": row["question"], "context": row["context"], **fields}


def tested(server: LocalServer, rows: Rows, version: int, model: str = "reader") -> dict[str, Any]:
    replies = ask(server, "/answer", [request(row, version=version, model=model) for row in rows], at_once=16)
    pairs = [(reply, row["answers"]["text"]) for reply, row in zip(replies, rows, strict=True)]
    return {
        "each_f1": [100 * answer_f1(reply["answer"], answers) for reply, answers in pairs],
        "best_span_f1": 100
        * fmean(answer_f1(reply["answers"][0]["answer"], answers) for reply, answers in pairs),
        "no_answer": 100 * fmean(reply["no_answer"] for reply in replies),
    }


def compared(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    gains = [new - old for old, new in zip(before["each_f1"], after["each_f1"], strict=True)]
    result: dict[str, Any] = {"rows": len(gains), "standard_error_of_gain": stdev(gains) / len(gains) ** 0.5}
    for name, side in (("untouched", before), ("final", after)):
        result[name] = {
            "f1": fmean(side["each_f1"]),
            "best_span_f1": side["best_span_f1"],
            "no_answer": side["no_answer"],
        }
    return result


def unanswerable(path: Path) -> Rows:
    return [
        {"question": entry["question"], "context": paragraph["context"], "answers": {"text": []}}
        for article in json.loads(path.read_text(encoding="utf-8"))["data"]
        for paragraph in article["paragraphs"]
        for entry in paragraph["qas"]
        if entry["is_impossible"]
    ]


def made_unanswerable(rows: Rows) -> dict[str, Rows]:
    """Makes both sorts of pair from test rows, as a task does from its own."""
    sorts = unanswerable_pairs([QaExample.from_json(row) for row in rows], random.Random(1))
    names = ("with another passage", "without the answer's sentence")
    return {name: [pair.to_json() for pair in pairs] for name, pairs in zip(names, sorts, strict=True)}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--test-rows", type=int, default=1_000, help="of each set; the default takes them all"
    )
    parser.add_argument("--no-answer-loss", type=int, help="the task option, if not its default")
    arguments = parser.parse_args()
    loss = arguments.no_answer_loss
    options, label = ({}, "qa") if loss is None else ({"no_answer_loss": loss}, f"qa-no_answer_loss-{loss}")

    def sample(name: str, split: str, count: int) -> Rows:
        rows = read_rows(arguments.data / "qa" / name / f"{split}.jsonl.gz")
        return random.Random(0).sample(rows, min(count, len(rows)))

    tests = {name: sample(name, "test", arguments.test_rows) for name in [*TASKS, "squad"]}
    tests["unanswerable"] = unanswerable(arguments.data / "formats" / "squad-v2.0.json")
    tests |= {
        f"{name} {sort}": rows for name in TASKS for sort, rows in made_unanswerable(tests[name]).items()
    }
    with LocalServer(arguments.work / label) as server:
        steps = Steps(arguments.work / label)
        learned = [
            steps.once(
                name, partial(learn_once, **options), server, name, sample(name, "train", ROWS_OF_EACH_TASK)
            )
            for name in TASKS
        ]
        sets = {
            name: compared(
                *(
                    steps.once(f"{len(rows)} of {name}, version {n}", tested, server, rows, n)
                    for n in (0, len(TASKS))
                )
            )
            for name, rows in tests.items()
        }
        # People wrote these to look answerable. SQuAD's development rows make them a taught domain's.
        taught = steps.once(
            "squad",
            partial(server.learn, model="squad", options=options),
            "squad",
            sample("squad", "test", 300),
        )
        in_domain = steps.once("taught squad", tested, server, tests["unanswerable"], 1, "squad")
        hard = tests["unanswerable"]
        untouched = steps.once(f"{len(hard)} of unanswerable, version 0", tested, server, hard, 0)
        sets["unanswerable, with SQuAD taught"] = compared(untouched, in_domain) | {
            "training": taught["report"]["training"]
        }
    seconds = {task["name"]: task["seconds"] for task in learned}
    training = learned[-1]["report"]["training"]
    write_result(
        label,
        {"seconds_until_live": seconds, "training": training, "sets": sets},
    )


if __name__ == "__main__":
    main()
