from collections import Counter

import pytest
import torch

from everlearn.classification.example import ClassificationExample
from everlearn.classification.options import ClassificationOptions
from everlearn.core.entries import Entry
from everlearn.core.examples import Row
from learner.classification.calibration import best_temperature
from learner.mbpa.replay import sparse_replay
from learner.mbpa.writing import write_memory
from learner.training import Domain, TrainingInput
from memory_store.holdout import choose_held_out


def rows(label, ids, taught=False):
    return [Row(id, ClassificationExample(f"text {id}", label), id if taught else None) for id in ids]


def written(new, taught=(), **options):
    domains = [Domain("task", len(new), new, [], [])]
    inputs = TrainingInput(domains, ClassificationOptions(**options), None, list(taught), None, None, None)
    _, memory = write_memory(inputs, lambda example, _: example.label)
    return Counter(row.example.label for row in memory)


def test_rows_are_written_with_the_set_probability():
    assert written(rows("a", range(5_000)), write_probability=0.1)["a"] == pytest.approx(500, abs=60)


def test_the_budget_keeps_every_label_and_every_taught_row():
    new = rows("common", range(1_000)) + rows("rare", [1_000]) + rows("small", range(1_001, 1_004))
    taught = rows("taught", range(2_000, 2_010), taught=True)
    assert written(new, taught, memory_budget=50) == {"common": 36, "rare": 1, "small": 3, "taught": 10}
    assert written(new, taught, memory_budget=2) == {"common": 1, "rare": 1, "small": 1, "taught": 10}


def test_sparse_replay_sees_each_new_row_once_and_replays_one_percent():
    new, options = list(range(5_000)), ClassificationOptions()
    seen = [row for batch in sparse_replay(new, [-1] * 500, lambda _: False, 0, options) for row in batch]
    assert sorted(seen) == [-1] * 50 + new


@pytest.mark.parametrize(("earlier", "replayed"), [(0, 0), (950, 10)])
def test_the_replay_count_carries_across_tasks(earlier, replayed):
    batches = sparse_replay(range(100), [-1] * 500, lambda _: False, earlier, ClassificationOptions())
    assert sum(batch.count(-1) for batch in batches) == replayed


def test_the_temperature_undoes_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4_000, 5)
    truth = torch.multinomial(logits.softmax(1), 1)[:, 0]
    assert best_temperature(3 * logits, truth)[1] == pytest.approx(3, rel=0.1)


def test_holding_out_leaves_a_small_label_whole():
    entries = [Entry.of(row.example) for row in rows("common", range(100))]
    entries += [Entry.of(row.example) for label in range(50) for row in rows(str(label), range(4))]
    held_out = choose_held_out(entries)
    assert Counter(entry.label for entry in entries if entry.digest in held_out) == {"common": 20}
