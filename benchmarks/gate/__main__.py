"""Counts the spoiled and the sound uploads that the gate rejects. It needs no server or store."""

from collections import defaultdict
from typing import Any

import torch

from benchmarks.gate import classification, generation, qa
from benchmarks.gate.uploads import SIZES, Outcome, Trials
from benchmarks.running import Steps, argument_parser, print_table, write_result
from everlearn.core.settings import Settings
from everlearn.nn.device import set_up

_SETS: dict[str, tuple[type[Trials], int]] = {  # with the number of seeds
    "clinc150": (classification.Trials, 20),
    "banking77": (classification.Trials, 20),
    "yelp": (classification.Trials, 20),
    "sgd": (generation.Trials, 8),
    "e2e": (generation.Trials, 3),
    "squad": (qa.Trials, 3),
    "newsqa": (qa.Trials, 3),
    "quac": (qa.Trials, 3),
}


def summary(outcomes: list[Outcome]) -> dict[str, Any]:
    """Adds up each kind of upload at each size."""
    totals: dict[str, dict[int, dict[str, int]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(int)))
    for outcome in outcomes:
        cell = totals[outcome["upload"]][outcome["rows"]]
        cell["tasks"] += 1
        cell[outcome["outcome"]] += 1
        for name, count in outcome["suspects"].items():
            cell[name] += count
    return totals


def _cell(counts: dict[str, int]) -> str:
    text = f"{counts.get('rejected', 0)} of {counts['tasks']}"
    text += f", {counts['not judged']} not judged" if "not judged" in counts else ""
    if "flipped" in counts:
        text += f" (found {counts['found']} of {counts['flipped']}, among {counts['listed']})"
    return text


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=_SETS, default=list(_SETS))
    parser.add_argument("--split", default="test", help="where uploads come from; tune on `train`")
    parser.add_argument("--seeds", type=int)
    arguments, results = parser.parse_args(), {}
    threads = torch.get_num_threads()
    device = set_up(Settings())
    torch.set_num_threads(threads)
    (folder := arguments.work / f"gate-{arguments.split}").mkdir(parents=True, exist_ok=True)
    steps = Steps(folder)
    for name in arguments.sets:
        kind, seeds = _SETS[name]
        trials = kind(arguments.data, name, arguments.split, device)
        outcomes = [
            steps.once(f"{name} {seed}", trials.run, seed) for seed in range(arguments.seeds or seeds)
        ]
        results[name] = summary([one for of_seed in outcomes for one in of_seed])
        rows = [
            [upload, *(_cell(by_size[size]) for size in SIZES)] for upload, by_size in results[name].items()
        ]
        print_table([f"{name}: rejected", *map(str, SIZES)], rows)
    if arguments.split == "test" and arguments.sets == list(_SETS) and not arguments.seeds:
        write_result("gate", results)


if __name__ == "__main__":
    main()
