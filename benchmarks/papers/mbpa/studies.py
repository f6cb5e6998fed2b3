"""Which trials make up each of MbPA++'s tables. Learning rates and steps are chosen on validation rows."""

from dataclasses import replace
from functools import partial
from statistics import fmean

from benchmarks.papers.ledger import Ledger, Result
from benchmarks.papers.mbpa.trial import Trial
from benchmarks.papers.study import Study, spread
from benchmarks.tables import markdown_table

Table = dict[str, list[float]]  # each method's test score, one for each order
Trials = Ledger[Trial]

_TINY = "google/bert_uncased_L-2_H-128_A-2"
_CLASSIFICATION = Trial("classification", 0, _TINY, 2000, 600)
_QA = Trial("qa", 0, _TINY, 1000, 300)
_SPARSE = 0.01
_READER = "deepset/tinyroberta-squad2"
_ENCODER = "intfloat/e5-small-v2"
_FEW_ROWS = Trial("classification", 0, _ENCODER, 500, 300)
_RATES = {_TINY: (1e-4, 3e-4, 1e-3), _ENCODER: (5e-5, 2e-4), _READER: (1e-5, 4e-5)}
_USUAL_RATES = (1e-5, 5e-5, 2e-4)


def _step_chosen(results: list[Result], way: str) -> str:
    """`way` is how the trial was adapted, such as `none` or `K=32`."""
    tried: list[str] = [name for name in results[0]["valid"] if name.partition(" ")[0] == way]
    return max(tried, key=lambda name: fmean(result["valid"][name] for result in results))


def _tuned(ledger: Trials, trial: Trial, way: str) -> Trial:
    tried = (replace(trial, learning_rate=rate) for rate in _RATES.get(trial.backbone, _USUAL_RATES))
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


def _sequential(start: Trial) -> dict[str, tuple[Trial, str]]:
    replay = replace(start, replay_share=_SPARSE)
    return {
        "Enc-Dec": (start, "none"),
        "A-GEM": (replace(start, training="agem"), "none"),
        "Replay": (replay, "none"),
        "MbPA": (start, "K=32"),
        "Random neighbours": (replay, "random"),
        "MbPA++": (replay, "K=32"),
    }


def _published(ledger: Trials, start: Trial) -> dict[str, tuple[Trial, str]]:
    tuned = {name: (_tuned(ledger, trial, way), way) for name, (trial, way) in _sequential(start).items()}
    return tuned | {"MTL": _upper_bound(ledger, _tuned(ledger, replace(start, training="joint"), "none"))}


def _upper_bound(ledger: Trials, once: Trial) -> tuple[Trial, str]:
    """It may also pass over its rows more than once."""
    return ledger.best([once, replace(once, epochs=3)], lambda result: -result["valid"]["none"]), "none"


def classification(ledger: Trials, start: Trial) -> Table:
    return _table(ledger, 4, _published(ledger, start))


def qa(ledger: Trials, start: Trial) -> Table:
    """Its trials are slow, so all methods take Enc-Dec's learning rate."""
    start = _tuned(ledger, start, "none")
    bound = _upper_bound(ledger, replace(start, training="joint"))
    return _table(ledger, 1, _sequential(start) | {"MTL": bound})


def memory(ledger: Trials, start: Trial) -> Table:
    best, way = _published(ledger, start)["MbPA++"]
    sizes = {f"{share:.0%} kept": (replace(best, write_probability=share), way) for share in (0.1, 0.5, 1.0)}
    swept = replace(best, neighbours=(8, 16, 32, 64, 128))
    return _table(ledger, 1, sizes | {f"K = {count}": (swept, f"K={count}") for count in swept.neighbours})


def dense(ledger: Trials, start: Trial) -> Table:
    """With about as many replayed rows as the paper's 1% comes to."""
    sparse, table = _published(ledger, start)["MbPA++"][0], Table()
    for share in (0.0, _SPARSE, 0.5):
        trial = replace(sparse, replay_share=share)
        table |= _table(
            ledger,
            1,
            {f"{share:.0%} replay": (trial, "none"), f"{share:.0%} replay, adapted": (trial, "K=32")},
        )
    return table


def modes(ledger: Trials, start: Trial) -> str:
    """MbPA++ on a sample of the test rows, with each of the server's ways to adapt."""
    best = _tuned(ledger, replace(start, replay_share=_SPARSE), "K=32")
    found = ledger.result(replace(best, fully_adapted_rows=16))["modes"]
    rows = [
        [
            f"`{mode}`",
            f"{sum(one['right'])} of {len(one['right'])}",
            f"{1000 * one['cpu_seconds_a_text']:,.1f}",
        ]
        for mode, one in found.items()
    ]
    return markdown_table(["Adaptation", "Right", "CPU ms a text"], rows)


def classifier(ledger: Trials, start: Trial) -> Table:
    """The product's defaults, on the same encoder and rows."""
    methods = {
        "Everlearn": (replace(start, training="product"), "served"),
        "MTL": (_tuned(ledger, replace(start, training="joint"), "none"), "none"),
    }
    return _table(ledger, 1, methods)


def reader(ledger: Trials, start: Trial) -> Table:
    """The product's defaults, on the same reader and rows."""
    methods = {
        "Everlearn": (replace(start, training="product"), "served"),
        "MTL": (_tuned(ledger, replace(start, training="joint"), "none"), "none"),
    }
    return _table(ledger, 1, methods)


def _shown(title: str, table: Table) -> str:
    return markdown_table(["Method", title], [[name, spread(scores, 1)] for name, scores in table.items()])


_ACCURACY, _F1 = partial(_shown, "Accuracy %"), partial(_shown, "F1")
STUDIES: dict[str, Study[Trial]] = {
    "classification": Study(_CLASSIFICATION, classification, _ACCURACY),
    "memory": Study(_CLASSIFICATION, memory, _ACCURACY),
    "dense": Study(_CLASSIFICATION, dense, _ACCURACY),
    "modes": Study(_CLASSIFICATION, modes, str),
    "qa": Study(_QA, qa, _F1),
    "classifier": Study(_FEW_ROWS, classifier, _ACCURACY),
    "reader": Study(Trial("qa", 0, _READER, 160, 100), reader, _F1),
}
