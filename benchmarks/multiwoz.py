"""Teaches the six MultiWOZ domains in turn, through HTTP and under traffic: ARPER beside fine-tuning."""

import random
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from benchmarks.running import (
    Steps,
    argument_parser,
    ask,
    learn_once,
    live_generator,
    print_table,
    read_rows,
    write_result,
)
from benchmarks.traffic import Traffic
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.networks.generator import Generator
from service.local_server import LocalServer

DOMAINS = ["attraction", "train", "hotel", "booking", "restaurant", "taxi"]  # the paper's first order
REQUESTS_PER_SECOND = 20
UNQUOTED = {"yes", "no", "true", "false", "none", "dontcare", "?"}

Rows = list[dict[str, Any]]
AS_PUBLISHED = {"backbone": "sclstm", "rehearsal_ratio": 0, "ewc_weight": 300}


def says_every_value(request: dict[str, Any], reply: dict[str, Any]) -> bool:
    values = [item["value"].strip() for item in request["act"] if "value" in item]
    return all(value in reply["text"] for value in values if value.lower() not in UNQUOTED)


def own_scores(generator: Generator, rows: Rows) -> dict[str, float | None]:
    limits = Limits()
    examples = [GenerationExample.parse(row, limits) for row in rows]
    aligned = Delexicalizer().rows(("", example) for example in examples)
    shapes = [row.shape for row in aligned]
    own = generator.greedy(shapes)
    return {"ser": slot_error_rate(own, shapes), "bleu": bleu(own, shapes, [row.template for row in aligned])}


def step(
    server: LocalServer, method: str, data: Path, folder: Path, tests: dict[str, Rows], domain: str
) -> Any:
    requests = [{"act": row["act"]} for rows in tests.values() for row in rows]
    random.Random(0).shuffle(requests)
    rows = read_rows(data / domain / "train.jsonl.gz")
    with Traffic(f"{server.url}/generate", requests, says_every_value, REQUESTS_PER_SECOND) as traffic:
        task = learn_once(server, domain, rows, method=method, **AS_PUBLISHED)
        time.sleep(1)  # the traffic goes on past the swap
    generator, seen = live_generator(folder), DOMAINS[: DOMAINS.index(domain) + 1]
    all_seen = [row for name in seen for row in tests[name]]
    served = ask(server, "/generate", [{"act": row["act"]} for row in all_seen])
    return {
        "domain": domain,
        "rows": len(rows),
        "seconds_until_live": task["seconds"],
        "traffic": traffic.summary(),
        "scores": {name: own_scores(generator, tests[name]) for name in seen},
        "all": own_scores(generator, all_seen),
        "served_plain": 100 * fmean(reply["source"] == "plain" for reply in served),
    }


def run(method: str, data: Path, folder: Path, split: str) -> list[dict[str, Any]]:
    tests = {domain: read_rows(data / domain / f"{split}.jsonl.gz") for domain in DOMAINS}
    # Fine-tuning is here to show forgetting, which the gate is there to stop.
    with LocalServer(
        folder, settings={"EVERLEARN_GATE_MARGIN": "100"} if method == "finetune" else {}
    ) as server:
        server.wait_for_log("waiting for tasks")
        steps = Steps(folder)
        return [steps.once(domain, step, server, method, data, folder, tests, domain) for domain in DOMAINS]


def show(method: str, steps: list[dict[str, Any]]) -> None:
    def cell(scores: dict[str, float] | None) -> str:
        return f"{scores['ser']:.1f} / {scores['bleu']:.2f}" if scores else ""

    omega = {name: fmean(step["all"][name] for step in steps) for name in ("ser", "bleu")}
    sent, failed = (sum(step["traffic"][name] for step in steps) for name in ("requests", "failed"))
    print(f"{method}: Ω_all SER {omega['ser']:.2f}, BLEU {omega['bleu']:.3f}; {failed} of {sent} failed\n")
    print_table(
        ["After (rows)", *DOMAINS, "All seen", "Plain %", "Live in"],
        [
            [
                f"{step['domain']} ({step['rows']:,})",
                *(cell(step["scores"].get(name)) for name in DOMAINS),
                cell(step["all"]),
                f"{step['served_plain']:.1f}",
                f"{step['seconds_until_live']:.0f} s",
            ]
            for step in steps
        ],
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--split", choices=["test", "valid"], default="test", help="tune on valid")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    results = {}
    for method in ("arper", "finetune"):
        folder = arguments.work / f"multiwoz-{arguments.split}-{method}"
        results[method] = run(method, arguments.data / "generation" / "multiwoz", folder, arguments.split)
        show(method, results[method])
    if arguments.split == "test":
        write_result("multiwoz", results)


if __name__ == "__main__":
    main()
