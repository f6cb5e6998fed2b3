from dataclasses import dataclass

import pytest

from benchmarks.papers import ledger as ledgers
from benchmarks.papers.ledger import Ledger, NotRunYet


@dataclass(frozen=True)
class Trial:
    rate: float
    seed: int = 0


def test_a_ledger_runs_each_trial_once_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(ledgers, "RESULTS", tmp_path)
    ran = []

    def run(trial):
        ran.append(trial.rate)
        return {"loss": abs(trial.rate - 2)}

    Ledger("toy", tmp_path, run).results([Trial(1), Trial(2)])
    best = Ledger("toy", tmp_path, run).best([Trial(1), Trial(2), Trial(3)], lambda result: result["loss"])

    assert (best, ran) == (Trial(2), [1, 2, 3])
    assert Ledger("toy").result(Trial(3))["loss"] == 1
    with pytest.raises(NotRunYet):
        Ledger("toy").result(Trial(3, seed=1))
