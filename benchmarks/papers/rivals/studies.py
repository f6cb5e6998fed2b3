"""Everlearn beside what a user would pick instead."""

from dataclasses import replace

from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.rivals.trial import Trial
from benchmarks.papers.study import Study
from benchmarks.tables import markdown_table

Table = dict[str, dict[str, Result]]  # by data set, then by system

_SETS = {"clinc150": "CLINC150", "banking77": "Banking77"}
_SETFIT_RATES = (2e-5, 1e-4)


def rivals(ledger: Ledger[Trial], start: Trial) -> Table:
    table = {}
    for name, title in _SETS.items():
        ours = Trial("everlearn", name, start.backbone)
        tried = (replace(start, data=name, learning_rate=rate) for rate in _SETFIT_RATES)
        trials = {
            "Everlearn": ours,
            "SetFit": ledger.best(tried, lambda result: -result["valid"]),
            "adaptive-classifier": replace(ours, system="adaptive-classifier"),
        }
        table[title] = {system: ledger.result(trial) for system, trial in trials.items()}
    return table


def shown(table: Table) -> str:
    rows = [
        [name, system, f"{result['test']:.1f}", f"{result['seconds'][-1]:.0f}", _short(result["processor"])]
        for name, results in table.items()
        for system, result in results.items()
    ]
    return markdown_table(["Data", "System", "Final accuracy %", "Seconds for the last update", "On"], rows)


def _short(processor: str) -> str:
    return processor.replace("(R)", "").replace(" Processor @", ",")


STUDIES = {"rivals": Study(Trial("setfit", "", "intfloat/e5-small-v2", steps=300), rivals, shown)}
