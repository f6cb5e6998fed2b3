"""Which trials make up each of MbPA++'s tables. Learning rates and steps are chosen on validation rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean

from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.mbpa.trial import Trial

Table = dict[str, list[float]]  # each method's test score, one for each order
Trials = Ledger[Trial]

CLASSIFICATION = Trial("classification", 0, "sentence-transformers/all-MiniLM-L6-v2", 500, 300)
QA = Trial("qa", 0, "deepset/tinyroberta-squad2", 160, 100)
_SPARSE = 0.01


def _step_chosen(results: list[Result], way: str) -> str:
    """`way` is how the trial was adapted, such as `none` or `K=32`."""
    tried: list[str] = [name for name in results[0]["valid"] if name.partition(" ")[0] == way]
    return max(tried, key=lambda name: fmean(result["valid"][name] for result in results))


def _tuned(ledger: Trials, trial: Trial, way: str, rates: Iterable[float]) -> Trial:
    tried = (replace(trial, learning_rate=rate) for rate in rates)
    return ledger.best(tried, lambda result: -result["valid"][_step_chosen([result], way)])


def _table(ledger: Trials, orders: int, methods: dict[str, tuple[Trial, str]]) -> Table:
    def in_each_order(trial: Trial) -> list[Trial]:
        return [replace(trial, order=order) for order in range(1 if trial.training == "joint" else orders)]

    ledger.results(one for trial, _ in methods.values() for one in in_each_order(trial))
    table = {}
    for name, (trial, way) in methods.items():
        results = ledger.results(in_each_order(trial))
        table[name] = [result["test"][_step_chosen(results, way)] for result in results]
    return table


def _published(ledger: Trials, start: Trial, rates: tuple[float, ...]) -> dict[str, tuple[Trial, str]]:
    replay = replace(start, replay_share=_SPARSE)
    methods = {
        "Enc-Dec": (start, "none"),
        "A-GEM": (replace(start, training="agem"), "none"),
        "Replay": (replay, "none"),
        "MbPA": (start, "K=32"),
        "Random neighbours": (replay, "random"),
        "MbPA++": (replay, "K=32"),
        "MTL": (replace(start, training="joint"), "none"),
    }
    return {name: (_tuned(ledger, trial, way, rates), way) for name, (trial, way) in methods.items()}


def _classifiers(ledger: Trials) -> dict[str, tuple[Trial, str]]:
    return _published(ledger, CLASSIFICATION, (1e-5, 5e-5, 2e-4))


def classification(ledger: Trials) -> Table:
    return _table(ledger, 4, _classifiers(ledger))


def memory(ledger: Trials) -> Table:
    best, way = _classifiers(ledger)["MbPA++"]
    sizes = {f"{share:.0%} kept": (replace(best, write_probability=share), way) for share in (0.1, 0.5, 1.0)}
    return _table(ledger, 1, sizes | {f"K = {count}": (best, f"K={count}") for count in (8, 16, 32, 64, 128)})


def qa(ledger: Trials) -> Table:
    return _table(ledger, 1, _published(ledger, QA, (1e-5, 4e-5)))


STUDIES: dict[str, Callable[[Trials], Table]] = {
    study.__name__: study for study in (classification, memory, qa)
}
