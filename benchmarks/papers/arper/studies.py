"""Which trials make up each of ARPER's tables. Each method's own value is chosen on validation rows."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from statistics import fmean, mode
from typing import Any

from benchmarks.papers.arper.trial import ORDERS, Trial
from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.study import Study, spread
from benchmarks.tables import markdown_table
from everlearn.generation.options import GenerationOptions

Table = dict[str, list[Result]]  # each method's results, one for each order
Trials = Ledger[Trial]

FIRST = Trial(ORDERS[0])
_EWC_WEIGHTS = (100, 300, 1000)
_OMEGAS = [("all", "ser", 1), ("all", "bleu", 3), ("first", "ser", 1), ("first", "bleu", 3)]
_CANDIDATES = [
    {"rehearsal_ratio": ratio, "ewc_weight": weight}
    for ratio, weight in [(0.0, 300.0), (0.5, 300.0), (1.0, 300.0), (1.0, 30.0)]
]
_T5 = Trial(ORDERS[0], "google-t5/t5-small", most_rows=300)
_T5_EPOCHS = 4
_T5_CANDIDATES = [
    {"replay_ratio": ratio, "ewc_weight": weight}
    for ratio, weight in [(0.5, 0.0), (0.5, 3.0), (0.5, 30.0), (0.5, 1000.0), (0.15, 30.0)]
]


def omega(result: Result, split: str, tasks: str, score: str) -> float:
    return fmean(step[split][tasks][score] for step in result["steps"])


def tuned(ledger: Trials, trial: Trial, field: str, values: Iterable[Any]) -> Trial:
    tried = (replace(trial, **{field: value}) for value in values)
    return ledger.best(tried, lambda result: omega(result, "valid", "all", "ser"))


def over(ledger: Trials, orders: list[str], methods: dict[str, Trial]) -> Table:
    ledger.results(replace(trial, order=order) for order in orders for trial in methods.values())
    return {
        name: ledger.results(replace(one, order=order) for order in orders) for name, one in methods.items()
    }


def _main_methods(ledger: Trials, start: Trial, ewc_weights: Iterable[float]) -> dict[str, Trial]:
    return {
        "Finetune": replace(start, replay="none"),
        "Prioritized replay": start,
        "ARPER": tuned(ledger, start, "ewc", ewc_weights),
        "Full": replace(start, replay="all"),
    }


def domains(ledger: Trials, start: Trial) -> Table:
    return over(ledger, ORDERS, _main_methods(ledger, start, _EWC_WEIGHTS))


def baselines(ledger: Trials, start: Trial) -> Table:
    arper = tuned(ledger, start, "ewc", _EWC_WEIGHTS)
    methods = {
        "Herding": replace(start, replay="herding"),
        "Random": replace(start, replay="random"),
        "Prioritized replay": start,
        "+ L2": tuned(ledger, start, "l2", (1e-4, 1e-3, 1e-2)),
        "+ distillation": tuned(ledger, start, "distillation", (0.1, 0.5, 2)),
        "+ dropout": tuned(ledger, start, "dropout", (0.1, 0.25, 0.5)),
        "ARPER": arper,
        "ARPER, pseudo-exemplars": replace(arper, pseudo=True),
        "ARPER, no replay": replace(arper, trains_on_exemplars=False),
        "ARPER, random exemplars": replace(arper, replay="random"),
        "ARPER, fixed λ": tuned(ledger, replace(arper, adaptive=False), "ewc", (arper.ewc, 3 * arper.ewc)),
        "ARPER, M = 500": replace(arper, budget=500),
        "Full": replace(start, replay="all"),
    }
    return over(ledger, ORDERS[:2], methods)


def scarce(ledger: Trials, start: Trial) -> Table:
    methods = {"Prioritized replay": start, "ARPER": tuned(ledger, start, "ewc", _EWC_WEIGHTS[1:])}
    return over(ledger, [start.order], methods)


def candidates(tried: list[dict[str, float]], ledger: Trials, start: Trial) -> Table:
    """What the product's defaults for `sclstm` were chosen from."""
    return over(ledger, ORDERS[:2], {_named(options): replace(start, options=options) for options in tried})


def defaults(ledger: Trials, start: Trial) -> Table:
    chosen = {
        name: getattr(GenerationOptions(backbone="sclstm").training(1, 1), name) for name in _CANDIDATES[0]
    }
    methods = {
        "Everlearn": replace(start, options=chosen),
        "Full, as published": replace(start, replay="all"),
        "Full, with Everlearn's training": replace(start, replay="all", options={}),
    }
    return over(ledger, ORDERS[:2], methods)


def t5_candidates(ledger: Trials, start: Trial) -> Table:
    """What the defaults for pretrained backbones were chosen from. Each earlier task has its usual share."""
    fixed = {"epochs": _T5_EPOCHS, "memory_budget": 100}
    return over(
        ledger, [start.order], {_named(one): replace(start, options=fixed | one) for one in _T5_CANDIDATES}
    )


def t5(ledger: Trials, start: Trial) -> Table:
    """The product's own training, with as many passes over each row in every method."""
    training = GenerationOptions(backbone=start.backbone).training(1, 1)
    chosen = {name: getattr(training, name) for name in _T5_CANDIDATES[0]}
    methods = {
        "Fine-tuning": replace(start, options={"epochs": _T5_EPOCHS, "method": "finetune"}),
        "Joint training": replace(start, replay="joint", options={"epochs": _T5_EPOCHS}),
        "ARPER": replace(start, options={"epochs": _T5_EPOCHS, **chosen}),
    }
    return over(ledger, [start.order], methods)


def last_shown(table: Table, split: str = "test") -> str:
    """Shows the scores after the last task."""
    rows = [
        [
            name,
            *(
                spread([one["steps"][-1][split][tasks][score] for one in results], digits)
                for tasks, score, digits in _OMEGAS
            ),
        ]
        for name, results in table.items()
    ]
    return markdown_table(["Method", "SER %", "BLEU", "First task's SER %", "First task's BLEU"], rows)


def _named(options: dict[str, Any]) -> str:
    return ", ".join(f"`{name}` {value:g}" for name, value in options.items())


def one_order(ewc_weights: Iterable[float], ledger: Trials, start: Trial) -> Table:
    return over(ledger, [start.order], _main_methods(ledger, start, ewc_weights))


def shown(table: Table, split: str = "test") -> str:
    processor = mode(result["processor"] for results in table.values() for result in results)

    def cells(results: list[Result]) -> list[str]:
        timed = [result for result in results if result["processor"] == processor]
        epochs = [step["cpu_seconds_an_epoch"] for result in timed for step in result["steps"][1:]]
        return [
            *(
                spread([omega(result, split, tasks, score) for result in results], digits)
                for tasks, score, digits in _OMEGAS
            ),
            f"{fmean(epochs):.1f}" if epochs else "",
        ]

    cost = f"Seconds an epoch, {processor.split()[0].removesuffix('(R)')}"
    titles = ["Method", "Ω_all SER %", "Ω_all BLEU", "Ω_first SER %", "Ω_first BLEU", cost]
    return markdown_table(titles, [[name, *cells(results)] for name, results in table.items()])


STUDIES: dict[str, Study[Trial]] = {
    "domains": Study(FIRST, domains, shown),
    "baselines": Study(FIRST, baselines, shown),
    "scarce": Study(replace(FIRST, budget=40), scarce, shown),
    "intents": Study(Trial("intents"), partial(one_order, (30, 300, 3000)), shown),
    "scvae": Study(
        Trial(ORDERS[0][:3], "scvae", most_rows=600, budget=100), partial(one_order, (30, 300)), shown
    ),
    "gpt2": Study(
        Trial(ORDERS[0][:3], "distilbert/distilgpt2", most_rows=100, budget=20),
        partial(one_order, (10, 300)),
        shown,
    ),
    "t5_candidates": Study(
        replace(_T5, order=ORDERS[0][:3]), t5_candidates, partial(last_shown, split="valid")
    ),
    "t5": Study(_T5, t5, last_shown),
    "candidates": Study(FIRST, partial(candidates, _CANDIDATES), partial(shown, split="valid")),
    "small": Study(
        replace(FIRST, most_rows=150), partial(candidates, _CANDIDATES[::3]), partial(shown, split="valid")
    ),
    "defaults": Study(FIRST, defaults, shown),
}
