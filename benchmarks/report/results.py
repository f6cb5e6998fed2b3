"""Reads the result files, and says where their figures come from."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.studies import STUDIES
from benchmarks.records import RESULTS


class FinishedStudy(NamedTuple):
    """A study's comparison of methods, and every trial that it rests on."""

    table: Any
    trials: list[Result]


class _RecordingLedger(Ledger[Any]):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.trials: list[Result] = []

    def results(self, trials: Iterable[Any]) -> list[Result]:
        found = super().results(trials)
        self.trials += found
        return found


def read_result(name: str) -> Result:
    """Reads a result file, given its name without `.json`."""
    result: Result = json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))
    return result


def read_study(name: str) -> FinishedStudy:
    """Reads a study of `benchmarks.papers` from its finished trials."""
    study, ledger_name = STUDIES[name]
    ledger = _RecordingLedger(ledger_name)
    return FinishedStudy(study.compare(ledger, study.start), ledger.trials)


def source(command: str, *results: Result) -> str:
    """Names the command, the processors, and the release if an earlier one made any of the results."""
    processors = " and ".join(sorted({_processor(result) for result in results}))
    releases = sorted({result["up_to_release"] for result in results if "up_to_release" in result})
    age = f", Everlearn {releases[0]} or older" if releases else ""
    return f"(`benchmarks.{command}`, {processors}{age})"


def _processor(result: Result) -> str:
    if "machine" not in result:  # a trial of the papers, which names no vector instructions
        return _short_name(result["processor"])
    machine = result["machine"]
    return f"{_short_name(machine['processor'])} {machine['vector_instructions']}"


def _short_name(processor: str) -> str:
    return re.sub(r"\((R|TM)\)| (Processor|CPU)\b.*", "", processor)
