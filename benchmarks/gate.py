"""Teaches each kind a sound task, and then tasks whose answers are shuffled among their rows."""

import random
from pathlib import Path
from typing import Any

from benchmarks.running import Steps, argument_parser, learn_once, read_rows, write_result
from service.local_server import LocalServer

Rows = list[dict[str, Any]]

_SEEDS = range(5)


def shuffled(rows: Rows, field: str, seed: int) -> Rows:
    values = random.Random(seed).sample([row[field] for row in rows], len(rows))
    return [row | {field: value} for row, value in zip(rows, values, strict=True)]


def with_wrong_answers(rows: Rows, seed: int) -> Rows:
    """Three words from anywhere in the passage, since another row's answer would be refused on upload."""
    draws, spoiled = random.Random(seed), []
    for row in rows:
        words = row["context"].split(" ")
        start = draws.randrange(len(words) - 3)
        offset = sum(len(word) + 1 for word in words[:start])
        spoiled.append(
            row | {"answers": {"text": [" ".join(words[start : start + 3])], "answer_start": [offset]}}
        )
    return spoiled


def verdict(server: LocalServer, name: str, rows: Rows) -> dict[str, Any]:
    """It is staged, so that one that gets through is not the next one's parent."""
    task = server.wait(server.post("/tasks", {"name": name, "examples": rows, "stage": True}))
    return {"rows": len(rows), "status": task["status"], "error": task["error"]}


def tasks_of(data: Path) -> dict[str, tuple[Rows, list[Rows]]]:
    def train(folder: str) -> Rows:
        return read_rows(data / folder / "train.jsonl.gz")

    intents = train("classification/clinc150")
    domains = sorted({row["domain"] for row in intents})
    sound, *others = (
        random.Random(0).sample([row for row in intents if row["domain"] == domain], 300)
        for domain in domains
    )
    acts = [train(f"generation/sgd/{name}")[:300] for name in ("banks", "buses", "events")]
    passages = train("qa/squad")
    return {
        "classification": (sound, [shuffled(others[seed], "label", seed) for seed in _SEEDS]),
        "generation": (
            train("generation/sgd/restaurants")[:300],
            [shuffled(acts[seed], "text", seed) for seed in range(len(acts))],
        ),
        "qa": (passages[:20], [with_wrong_answers(passages[300 * n : 300 * n + 300], n) for n in (1, 2)]),
    }


def main() -> None:
    arguments, results = argument_parser(__doc__).parse_args(), {}
    for kind, (sound, spoiled) in tasks_of(arguments.data).items():
        with LocalServer(folder := arguments.work / f"gate-{kind}") as server:
            steps = Steps(folder)
            learn_once(server, "sound", sound)
            results[kind] = [
                steps.once(f"spoiled {n}", verdict, server, f"spoiled {n}", rows)
                for n, rows in enumerate(spoiled)
            ]
    write_result("gate", results)


if __name__ == "__main__":
    main()
