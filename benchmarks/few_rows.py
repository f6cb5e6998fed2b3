"""Intents from a few rows a label, through HTTP: accuracy, typing errors, and the out-of-scope flag."""

import random
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.classification import Rows, accuracy, auroc, classify
from benchmarks.running import Steps, argument_parser, read_rows, write_result
from service.local_server import LocalServer

_SETS = ("clinc150", "banking77")
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KNOWN, _WITHHELD, _DRAWS = 15, 5, 3


def mistyped(text: str, rng: random.Random) -> str:
    """Drops, swaps, replaces or adds a letter, in one word of four letters or more."""
    words = text.split()
    long = [at for at, word in enumerate(words) if len(word) > 3 and word.isalpha()]
    at = rng.choice(long or range(len(words)))
    cut = rng.randrange(max(len(words[at]) - 1, 1))
    start, letter, rest = words[at][:cut], words[at][cut], words[at][cut + 1 :]
    keys = next((keys for keys in _KEYBOARD if letter.lower() in keys), letter.lower() + "x")
    place = keys.index(letter.lower())
    near = rng.choice(keys[max(place - 1, 0) : place] + keys[place + 1 : place + 2])
    slips = [rest, rest[:1] + letter + rest[1:], near + rest, near + letter + rest]
    words[at] = start + rng.choice(slips)
    return " ".join(words)


def _drawn(rows: Rows, labels: Collection[str], each: int, rng: random.Random) -> Rows:
    by_label = defaultdict(list)
    for row in rows:
        if row["label"] in labels:
            by_label[row["label"]].append({"text": row["text"], "label": row["label"]})
    return [row for group in by_label.values() for row in rng.sample(group, min(each, len(group)))]


def _teach(server: LocalServer, model: str, rows: Rows) -> None:
    upload = {"name": model, "model": model, "examples": rows}
    task = server.wait(server.http.post("/tasks", json=upload, headers={"Idempotency-Key": model}).json())
    if task["status"] != "published":
        raise RuntimeError(f"{model} is {task['status']}: {task['error']}")


def _accuracies(server: LocalServer, model: str, train: Rows, test: Rows, each: int) -> dict[str, float]:
    rng = random.Random(0)
    _teach(server, model, _drawn(train, {row["label"] for row in train}, each, rng))
    typed = [row | {"text": mistyped(row["text"], rng)} for row in test]
    return {
        name: accuracy(rows, classify(server, rows, model=model))
        for name, rows in (("clean", test), ("mistyped", typed))
    }


def _scope(
    server: LocalServer, model: str, train: Rows, test: Rows, each: int, seed: int
) -> dict[str, float]:
    """CLINC150 has 15 labels in a domain, so there the withheld ones leave ten known."""
    rng = random.Random(seed)
    domain = rng.choice(sorted({row.get("domain", "") for row in train}))
    labels = sorted({row["label"] for row in train if row.get("domain", "") == domain})
    rng.shuffle(labels)
    result: dict[str, float] = {}
    for withheld in (labels[-_WITHHELD:], []) if len(labels) < _KNOWN + _WITHHELD else (labels[-_KNOWN:],):
        known = [label for label in labels if label not in withheld][:_KNOWN]
        name = f"{model}-{len(known)}"
        _teach(server, name, _drawn(train, known, each, rng))
        inside = classify(server, [row for row in test if row["label"] in known], model=name)
        result["in_scope_flagged"] = 100 * fmean(reply["out_of_scope"] for reply in inside)
        if withheld:
            outside = classify(server, [row for row in test if row["label"] in withheld], model=name)
            result["withheld_flagged"] = 100 * fmean(reply["out_of_scope"] for reply in outside)
            result["auroc"] = auroc(*([one["familiarity"] for one in part] for part in (inside, outside)))
    return result


def _measure(server: LocalServer, steps: Steps, folder: Path) -> dict[str, Any]:
    train, test = (read_rows(folder / f"{split}.jsonl.gz") for split in ("train", "test"))
    result: dict[str, Any] = {"accuracy": {}, "scope": {}}
    for each in (5, 10):
        model = f"{folder.name}-{each}"
        result["accuracy"][each] = steps.once(model, _accuracies, server, model, train, test, each)
    for each in (10, 20, 100):
        models = (f"{folder.name}-scope-{each}-{seed}" for seed in range(_DRAWS))
        draws = [
            steps.once(model, _scope, server, model, train, test, each, seed)
            for seed, model in enumerate(models)
        ]
        result["scope"][each] = {name: fmean(one[name] for one in draws) for name in draws[0]}
        result["scope"][each]["draws"] = draws
    return result


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    with LocalServer(arguments.work / "few_rows") as server:
        steps = Steps(arguments.work / "few_rows")
        data = arguments.data / "classification"
        write_result("few_rows", {name: _measure(server, steps, data / name) for name in _SETS})


if __name__ == "__main__":
    main()
