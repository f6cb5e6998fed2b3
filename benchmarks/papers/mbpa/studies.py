"""Which trials make up each of MbPA++'s tables. Learning rates and steps are chosen on validation rows."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.mbpa.trial import Trial

Table = dict[str, list[float]]  # each method's test score, one for each order
Trials = Ledger[Trial]

CLASSIFICATION = Trial("classification", 0, "sentence-transformers/all-MiniLM-L6-v2", 500, 300)
QA = Trial("qa", 0, "deepset/tinyroberta-squad2", 160, 100)
_SPARSE = 0.01
_RATES = {"classification": (1e-5, 5e-5, 2e-4), "qa": (1e-5, 4e-5)}


def _step_chosen(results: list[Result], way: str) -> str:
    """`way` is how the trial was adapted, such as `none` or `K=32`."""
    tried: list[str] = [name for name in results[0]["valid"] if name.partition(" ")[0] == way]
    return max(tried, key=lambda name: fmean(result["valid"][name] for result in results))


def _tuned(ledger: Trials, trial: Trial, way: str) -> Trial:
    tried = (replace(trial, learning_rate=rate) for rate in _RATES[trial.kind])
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


def _published(ledger: Trials, start: Trial) -> dict[str, tuple[Trial, str]]:
    replay = replace(start, replay_share=_SPARSE)
    methods = {
        "Enc-Dec": (start, "none"),
        "A-GEM": (replace(start, training="agem"), "none"),
        "Replay": (replay, "none"),
        "MbPA": (start, "K=32"),
        "Random neighbours": (replay, "random"),
        "MbPA++": (replay, "K=32"),
    }
    tuned = {name: (_tuned(ledger, trial, way), way) for name, (trial, way) in methods.items()}
    return tuned | {"MTL": _joint(ledger, start)}


def _joint(ledger: Trials, start: Trial) -> tuple[Trial, str]:
    """The upper bound may also pass over its rows more than once."""
    once = _tuned(ledger, replace(start, training="joint"), "none")
    return ledger.best([once, replace(once, epochs=3)], lambda result: -result["valid"]["none"]), "none"


def classification(ledger: Trials) -> Table:
    return _table(ledger, 4, _published(ledger, CLASSIFICATION))


def memory(ledger: Trials) -> Table:
    best, way = _published(ledger, CLASSIFICATION)["MbPA++"]
    sizes = {f"{share:.0%} kept": (replace(best, write_probability=share), way) for share in (0.1, 0.5, 1.0)}
    return _table(ledger, 1, sizes | {f"K = {count}": (best, f"K={count}") for count in (8, 16, 32, 64, 128)})


def qa(ledger: Trials) -> Table:
    return _table(ledger, 1, _published(ledger, QA))


def classifier(ledger: Trials) -> Table:
    """The product's defaults, on the same encoder and rows."""
    product = replace(CLASSIFICATION, training="product")
    methods = {
        "Everlearn": (product, "served"),
        "Everlearn, 10% kept": (replace(product, write_probability=0.1), "served"),
        "MTL": _joint(ledger, CLASSIFICATION),
    }
    return _table(ledger, 4, methods)


def reader(ledger: Trials) -> Table:
    """The product's defaults, on the same reader and rows."""
    methods = {
        "Everlearn": (replace(QA, training="product"), "served"),
        "MTL": _joint(ledger, QA),
    }
    return _table(ledger, 1, methods)


STUDIES: dict[str, Callable[[Trials], Table]] = {
    study.__name__: study for study in (classification, memory, qa, classifier, reader)
}
