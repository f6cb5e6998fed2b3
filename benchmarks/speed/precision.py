"""What the faster arithmetic costs in quality: the same versions, served at each precision."""

from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from benchmarks.generation import served_bleu
from benchmarks.running import ask
from benchmarks.speed.side_by_side import Figures
from benchmarks.speed.workloads import Workloads
from benchmarks.value_errors import names_in, value_errors
from everlearn.qa.metrics import answer_f1
from service.local_server import LocalServer


def scored(installation: Path, loads: Workloads, precision: str) -> dict[str, Any]:
    texts, questions, acts = loads.texts(), loads.questions(), loads.acts("test")
    with LocalServer(installation, ["--no-learner"], {"EVERLEARN_PRECISION": precision}) as server:
        labels, answers, sentences = (
            ask(server, route, loads.requests(name))
            for route, name in (("/classify", "classify"), ("/answer", "answer"), ("/generate", "test acts"))
        )
    names = names_in(loads.taught_acts + acts)
    return {
        "accuracy": [
            100 * (reply["label"] == row["label"]) for reply, row in zip(labels, texts, strict=True)
        ],
        "f1": [
            100 * answer_f1(reply["answer"], row["answers"]["text"])
            for reply, row in zip(answers, questions, strict=True)
        ],
        "generation": {
            "replies": len(acts),
            "with_value_errors": sum(
                bool(value_errors(row["act"], reply["text"], names))
                for reply, row in zip(sentences, acts, strict=True)
            ),
            "plain": sum(reply["source"] == "plain" for reply in sentences),
            "bleu": served_bleu("", acts, sentences),
        },
    }


def compared(exact: dict[str, Any], fast: dict[str, Any]) -> Figures:
    figures: Figures = {"generation": {"float32": exact["generation"], "auto": fast["generation"]}}
    for name in ("accuracy", "f1"):
        changes = [new - old for old, new in zip(exact[name], fast[name], strict=True)]
        figures[name] = {
            "rows": len(changes),
            "float32": fmean(exact[name]),
            "auto": fmean(fast[name]),
            "standard_error_of_change": stdev(changes) / len(changes) ** 0.5,
        }
    return figures
