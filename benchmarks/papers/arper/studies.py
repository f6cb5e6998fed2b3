"""Which trials make up each of ARPER's tables. Each method's own value is chosen on validation rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean
from typing import Any

from benchmarks.papers.arper.tasks import ORDERS
from benchmarks.papers.arper.trial import Trial
from benchmarks.papers.ledger import Ledger, Result
from everlearn.options import GenerationOptions

Table = dict[str, list[Result]]  # each method's results, one for each order
Trials = Ledger[Trial]

FIRST = Trial(ORDERS[0])
_EWC_WEIGHTS = (100, 300, 1000)
_CANDIDATES = [
    {"rehearsal_ratio": ratio, "ewc_weight": weight}
    for ratio, weight in [(0.0, 300.0), (0.5, 300.0), (1.0, 300.0), (1.0, 30.0)]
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


def domains(ledger: Trials) -> Table:
    return over(ledger, ORDERS, _main_methods(ledger, FIRST, _EWC_WEIGHTS))


def baselines(ledger: Trials) -> Table:
    arper = tuned(ledger, FIRST, "ewc", _EWC_WEIGHTS)
    methods = {
        "Herding": replace(FIRST, replay="herding"),
        "Random": replace(FIRST, replay="random"),
        "Prioritized replay": FIRST,
        "+ L2": tuned(ledger, FIRST, "l2", (1e-4, 1e-3, 1e-2)),
        "+ distillation": tuned(ledger, FIRST, "distillation", (0.1, 0.5, 2)),
        "+ dropout": tuned(ledger, FIRST, "dropout", (0.1, 0.25, 0.5)),
        "ARPER": arper,
        "ARPER, pseudo-exemplars": replace(arper, pseudo=True),
        "ARPER, no replay": replace(arper, trains_on_exemplars=False),
        "ARPER, random exemplars": replace(arper, replay="random"),
        "ARPER, fixed λ": tuned(ledger, replace(arper, adaptive=False), "ewc", (arper.ewc, 3 * arper.ewc)),
        "ARPER, M = 500": replace(arper, budget=500),
        "Full": replace(FIRST, replay="all"),
    }
    return over(ledger, ORDERS[:2], methods)


def candidates(ledger: Trials) -> Table:
    """What the product's defaults for `sclstm` were chosen from. The report shows validation rows."""
    return over(
        ledger, ORDERS[:2], {_named(options): replace(FIRST, options=options) for options in _CANDIDATES}
    )


def small(ledger: Trials) -> Table:
    """The first candidate and the last, on tasks of the size that most users have."""
    start, ends = replace(FIRST, most_rows=150), (_CANDIDATES[0], _CANDIDATES[-1])
    return over(ledger, ORDERS[:2], {_named(options): replace(start, options=options) for options in ends})


def defaults(ledger: Trials) -> Table:
    chosen = {
        name: getattr(GenerationOptions(backbone="sclstm").training(1, 1), name) for name in _CANDIDATES[0]
    }
    methods = {
        "Everlearn": replace(FIRST, options=chosen),
        "Full, as published": replace(FIRST, replay="all"),
        "Full, with Everlearn's training": replace(FIRST, replay="all", options={}),
    }
    return over(ledger, ORDERS[:2], methods)


def _named(options: dict[str, Any]) -> str:
    return ", ".join(f"`{name}` {value:g}" for name, value in options.items())


def intents(ledger: Trials) -> Table:
    return over(ledger, ["intents"], _main_methods(ledger, Trial("intents"), (30, 300, 3000)))


def scvae(ledger: Trials) -> Table:
    return over(ledger, ORDERS[:1], _main_methods(ledger, replace(FIRST, backbone="scvae"), (100, 1000)))


def gpt2(ledger: Trials) -> Table:
    return _pretrained(ledger, "distilbert/distilgpt2")


def t5(ledger: Trials) -> Table:
    return _pretrained(ledger, "google-t5/t5-small")


def _pretrained(ledger: Trials, backbone: str) -> Table:
    start = replace(FIRST, backbone=backbone, most_rows=300, budget=75)
    return over(ledger, ORDERS[:1], _main_methods(ledger, start, (3, 30, 300)))


STUDIES: dict[str, Callable[[Trials], Table]] = {
    study.__name__: study
    for study in (domains, baselines, intents, scvae, gpt2, t5, candidates, small, defaults)
}
