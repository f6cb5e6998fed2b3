import random
from statistics import fmean

import pytest

from everlearn.classification.example import ClassificationExample
from everlearn.core.examples import Row
from everlearn.core.reports import Report, TaskScores, Verdict
from everlearn.core.settings import Settings
from learner.assessment import assess
from learner.classification.spec import SPEC
from learner.training import Audit, Domain, Floor, TrainingInput, TrainingResult
from memory_store import queue
from tests.harness import Site, sample

THINGS = {"fruit": "apples pears plums", "tools": "hammers saws drills", "pets": "kittens puppies rabbits"}
ROWS = [
    {"text": f"I would like {count} {thing}", "label": label}
    for label, things in THINGS.items()
    for thing in things.split()
    for count in range(2, 32)
]


def report(accuracy, rows, reasons=()):
    scores = TaskScores(name="old", held_out=rows, before=None, after={"accuracy": accuracy})
    gate = Verdict(passed=not reasons, reasons=reasons)
    return Report(tasks=[scores], training={}, notes=[], seconds=0, gate=gate)


def reasons(count, wrong_before, wrong_after, *ancestors, labels=10, floors=()):
    """Judges a version of whose `count` old rows those numbered in `wrong_after` are wrong."""

    def scorer(wrong):
        return lambda rows, _: {"accuracy": 100 * fmean(row.id not in wrong for row in rows)}

    rows = [Row(n, ClassificationExample(str(n), f"label {n % labels}"), held_out=True) for n in range(count)]
    audit = Audit(floors=[Floor("old", rows, points, "guessing, at") for points in floors])
    result = TrainingResult({}, [], scorer(wrong_before), scorer(wrong_after), {}, audit=audit)
    inputs = TrainingInput([Domain("old", 0, [], [], rows)], None, None, [], None, None, lambda _: None)
    parent = report(result.before(rows, "")["accuracy"], count)
    return assess(SPEC, inputs, result, ancestors or [parent], 10)[1].reasons


def test_a_fall_must_pass_both_the_margin_and_the_noise():
    [reason] = reasons(30, range(3), range(8))
    assert "accuracy on 'old' falls from 90.0 to 73.3, and 5 of 30 earlier rows get worse" in reason
    assert reasons(200, range(10), range(28)) == reasons(10, [], range(2)) == []
    assert reasons(30, range(3), range(3, 11)) == []  # as large a fall, but many rows changed both ways


def test_the_loss_of_one_label_in_thirty_is_seen():
    [reason] = reasons(300, [], range(0, 270, 30), labels=30)
    assert "9 of 10 earlier rows of the label 'label 0' no longer get it" in reason
    assert reasons(300, [], range(0, 90, 30), labels=30) == []


def test_small_falls_add_up_unless_an_operator_accepted_them():
    from_90_to_82 = 200, range(20), range(36)
    assert "its best of 98.0" in reasons(*from_90_to_82, report(90, 200), report(98, 200))[0]
    assert reasons(*from_90_to_82, report(90, 200, ["rejected"]), report(98, 200)) == []
    assert reasons(*from_90_to_82, report(90, 200), report(98, 2)) == []


def test_a_training_that_failed_is_below_its_floor():
    [reason] = reasons(20, range(16), range(16), floors=[25])
    assert "is 20.0, no better than guessing, at 25.0" in reason
    assert (
        reasons(20, range(16), range(14), floors=[25]) == reasons(10, range(9), range(9), floors=[25]) == []
    )


def test_shuffled_labels_are_rejected_and_stay_out_until_promoted(site, encoder):
    site.learn("travel", sample("travel_intents"), {})
    labels = random.Random(0).sample([row["label"] for row in ROWS], len(ROWS))
    shuffled = [row | {"label": label} for row, label in zip(ROWS, labels, strict=True)]
    task = site.finish(site.submit("shop", shuffled, {"tune_below": 0}))
    assert (task["status"], task["version"], task["report"]["gate"]["passed"]) == ("rejected", 2, False)
    assert "no better than chance" in task["error"]
    assert "fruit" not in site.get("/models/classifier")["labels"]
    assert "fruit" in {one["label"] for one in site.classify("Apples", version=2, top_k=9)["scores"]}

    site.post("/models/classifier/versions/2/promote")
    assert (site.get(f"/tasks/{task['id']}")["status"], site.classify("Hi")["version"]) == ("published", 2)


def test_earlier_rows_of_the_same_name_do_not_carry_shuffled_ones(sqlite_site, encoder):
    sqlite_site.learn("shop", ROWS, {})
    draws = random.Random(0)
    noise = [
        {"text": f"Parcel number {number} is late", "label": draws.choice("abc")} for number in range(210)
    ]
    task = sqlite_site.finish(sqlite_site.submit("shop", noise, {"tune_below": 0}))
    assert "210 rows fit their texts no better than chance" in task["error"]


def test_cases_need_a_model_that_exists_and_stop_a_task_that_has_not_seen_them(sqlite_site):
    site, cases = sqlite_site, {"examples": [{"act": "bye", "text": "Bye."}]}
    task = site.submit("hotels", sample("hotels", 5))
    assert "did you mean 'generator'" in site.refusal(404, "POST", "/models/generater/cases", cases)
    assert queue.claim(site.store.database, 60).task.id == task["id"]
    site.post("/models/generator/cases", cases)
    assert site.get(f"/tasks/{task['id']}")["status"] == "queued"


def test_the_true_labels_pass_and_contradicting_them_does_not(sqlite_site, encoder):
    assert sqlite_site.learn("shop", ROWS, {})["report"]["gate"]["passed"]
    clashing = [row | {"label": "other"} for row in ROWS]
    task = sqlite_site.finish(sqlite_site.submit("clash", clashing, {"tune_below": 0}))
    assert "it gives 270 of the 270 texts of 'shop' another label" in task["error"]


def test_a_version_must_pass_the_stored_cases(site, encoder):
    right, wrong = (
        {"text": "Any rooms left for Thursday?", "label": "book_room"},
        {"text": "Hello", "label": "greet"},
    )
    _, wrong_id = site.post("/models/classifier/cases", {"examples": [right, wrong]})["ids"]
    task = site.finish(site.submit("travel", sample("travel_intents"), {}))
    assert task["report"]["gate"]["reasons"] == [f"it fails the must-pass case {wrong_id}"]

    assert site.http.delete(f"/models/classifier/cases/{wrong_id}").status_code == 204
    assert [case["example"] for case in site.get("/models/classifier/cases")["items"]] == [right]
    assert site.learn("travel", sample("travel_intents"), {})["version"] == 2


def test_cases_have_no_say_in_what_is_learned(sqlite_site, encoder):
    site, cases = sqlite_site, {"examples": ROWS[:: len(ROWS) // 40]}
    with_cases, without = (site.submit("travel", sample("travel_intents"), {}, model=name) for name in "ab")
    site.post("/models/a/cases", cases)
    assert (site.finish(with_cases)["status"], site.finish(without)["status"]) == ("rejected", "published")
    one, other = (site.classify("Any rooms left?", model=name, version=1) for name in "ab")
    assert (one["score"], one["familiarity"]) == pytest.approx(
        (other["score"], other["familiarity"]), abs=1e-3
    )


def test_a_generator_must_have_a_wording_for_its_cases(sqlite_site):
    case = {"act": "inform(colour=red)", "domain": "shop", "text": "It comes in red."}
    sqlite_site.post("/models/generator/cases", {"examples": [case]})
    assert sqlite_site.finish(sqlite_site.submit("hotels", sample("hotels", 5)))["status"] == "rejected"
    sqlite_site.learn("shop", [{"act": "inform(colour=blue)", "text": "We have it in blue."}])


def test_a_sheet_whose_texts_were_sorted_by_themselves_is_rejected(sqlite_site):
    rows = sample("hotels")
    mixed = [
        row | {"text": text} for row, text in zip(rows, sorted(row["text"] for row in rows), strict=True)
    ]
    task = sqlite_site.finish(sqlite_site.submit("hotels", mixed))
    assert (task["status"], "one column was sorted" in task["error"]) == ("rejected", True)


def test_a_readers_case_tells_numbers_apart_by_their_marks(sqlite_site, reader):
    context = "The fee for cash abroad is 15%. It used to be 1.5% for a deposit."
    cases = [
        {"question": "What is the fee for cash abroad?", "context": context, "answer": answer}
        for answer in ("15%", "1.5%")
    ]
    _, wrong_id = sqlite_site.post("/models/reader/cases", {"examples": cases})["ids"]
    task = sqlite_site.finish(sqlite_site.submit("policies", sample("policies"), {}))
    assert task["report"]["gate"]["reasons"] == [f"it fails the must-pass case {wrong_id}"]


def test_a_reader_must_answer_its_cases(sqlite_site, reader):
    def case(answer):
        return {"question": "Who wrote it?", "context": "Ada wrote it in May.", "answers": [answer]}

    _, wrong_id = sqlite_site.post("/models/reader/cases", {"examples": [case("Ada"), case("May")]})["ids"]
    task = sqlite_site.finish(sqlite_site.submit("policies", sample("policies", 4), {}))
    assert task["report"]["gate"]["reasons"] == [f"it fails the must-pass case {wrong_id}"]


def test_a_retrained_reader_is_compared_with_the_live_one(sqlite_site, reader):
    site = sqlite_site
    rows = [
        {"question": f"Who is in room {n}?", "context": f"Ada Byron is in room {n}.", "answers": ["Byron"]}
        for n in range(60)
    ]
    [live] = site.learn("rooms", rows, {"method": "mbpa", "batch_size": 8})["report"]["tasks"]
    assert live["after"] != live["before"]
    retraining = site.finish(site.post("/models/reader/retrain", {"options": {"method": "auto"}}))
    assert retraining["report"]["tasks"][0]["before"] == live["after"]


@pytest.mark.parametrize(("setting", "field"), [(True, {}), (False, {"stage": True})])
def test_a_staged_version_waits_for_promotion(tmp_path, setting, field):
    with Site(Settings(data_dir=tmp_path, stage_versions=setting)) as site:
        task = site.finish(site.submit("hotels", sample("hotels", 5), **field))
        assert (task["status"], task["version"], site.generate("bye")["version"]) == ("staged", 1, 0)
        site.post("/models/generator/versions/1/promote")
        assert site.generate("bye")["version"] == 1
