from dataclasses import replace

import pytest
import torch

from benchmarks.running import read_rows
from everlearn.classification.example import ClassificationExample
from everlearn.core.examples import Row
from learner.classification.dropped import DroppedRows
from learner.training import Domain, TrainingInput

ROWS = [Row(id, ClassificationExample(f"text {id}", label)) for id, label in enumerate("aaab")]
POOLED = torch.tensor([[[0.0]], [[2.0]], [[50.0]], [[7.0]]])


def inherited(domains, renamings=()):
    dropped = DroppedRows()
    for group, count, total in [(("one", "a"), 6, 30.0), (("two", "c"), 2, 18.0)]:
        dropped.counts[group], dropped.sums[group] = count, torch.tensor([[total]])
    return DroppedRows.inherited(
        TrainingInput(domains, None, dropped.save(), [], None, None, None, edits=renamings)
    )


def test_old_rows_move_to_the_mean_of_all_and_weigh_as_much():
    one = Domain("one", 8, [], [(ROWS[0], 0.0)], [])
    moved, weights = inherited([one]).compensate(ROWS, POOLED, old=[*ROWS[:2], ROWS[3]])
    assert moved.ravel().tolist() == [3, 5, 50, 7]  # (0 + 2 + 30) / 8 is 4. The third row is new
    assert weights.tolist() == [4, 4, 1, 1]
    assert POOLED[0] == 0


def test_the_sums_follow_renamed_labels_and_go_with_their_task():
    one, two = (Domain(name, 8, [], [(ROWS[0], 0.0)], []) for name in ("one", "two"))
    merged = inherited([one, two], [("c", "d"), ("d", "a")])
    assert merged.compensate(ROWS, POOLED, old=ROWS[:2])[0].ravel()[:2].mean() == pytest.approx(5)
    assert list(inherited([one]).counts) == [("one", "a")]
    assert inherited([replace(one, remembered=[])]).save() == {}


def test_a_label_outlives_most_of_its_rows(sqlite_site, encoder, public_data):
    rows = read_rows(public_data / "classification" / "banking77" / "train.jsonl.gz")
    by_label = {}
    for row in rows:
        if "card" in row["label"]:
            by_label.setdefault(row["label"], []).append(row)
    groups = [group[:60] for _, group in sorted(by_label.items())][:16]
    old, new = ([row for group in half for row in group] for half in (groups[::2], groups[1::2]))
    sqlite_site.learn("old", old, {"write_probability": 0.01, "tune_below": 0})
    report = sqlite_site.finish(sqlite_site.submit("new", new, {"tune_below": 0}))["report"]
    sqlite_site.post("/models/classifier/versions/2/promote")  # so close a set of labels costs the old ones

    assert report["training"]["memory"] < 60
    unseen = [row for label in {row["label"] for row in old} for row in by_label[label][60:80]]
    replies = sqlite_site.post("/classify", [{"text": row["text"], "adaptation": "none"} for row in unseen])
    right = sum(reply["label"] == row["label"] for reply, row in zip(replies, unseen, strict=True))
    assert right > 0.7 * len(unseen)  # the kept rows alone give 0.4

    sqlite_site.learn("old", old, {"write_probability": 1, "tune_below": 0}, mode="replace")
    sqlite_site.learn("new", new, {"tune_below": 0}, mode="replace")
    versions = sqlite_site.get("/models/classifier/versions")["items"]
    assert ["dropped.safetensors" in one["checksums"] for one in versions] == [True, True, True, False]
