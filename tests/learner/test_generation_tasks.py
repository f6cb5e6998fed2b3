import pytest

from everlearn.core.errors import Unavailable
from everlearn.core.settings import Settings
from learner import pipeline
from memory_store.examples import remembered_rows
from memory_store.models import get_model
from tests.harness import sample


def exemplars(site, version):
    with site.store.database.read() as connection:
        return remembered_rows(connection, get_model(connection, "generator"), version)


def test_arper_keeps_a_domain_that_fine_tuning_forgets(sqlite_site):
    sqlite_site.learn("hotels", sample("hotels"), {"epochs": 12})

    def hotels_after_trains(method):
        task = sqlite_site.learn("trains", sample("trains"), {"epochs": 16, "method": method})
        sqlite_site.post("/models/generator/rollback")
        hotels, trains = task["report"]["tasks"]
        assert trains["after"]["ser"] < 20 < trains["before"]["ser"]
        return hotels["after"]

    kept, forgotten = hotels_after_trains("arper"), hotels_after_trains("finetune")
    assert kept["ser"] < 10 < 30 < forgotten["ser"]
    assert kept["bleu"] > 0.7 > 0.4 > forgotten["bleu"]


def test_replay_keeps_to_an_inherited_budget_and_wordings_do_not_count_against_it(site):
    site.learn("hotels", sample("hotels", 40), {"epochs": 1, "memory_budget": 30})
    tasks = [site.learn(name, sample(name, 40)) for name in ("trains", "parcels")]
    first, last = exemplars(site, 1), exemplars(site, 3)
    assert [task["report"]["training"]["replayed"] for task in tasks] == [30, 30]
    assert [len(rows) for rows in last.values()] == [40, 40, 40]
    assert last["hotels"] == first["hotels"]
    assert all(priority > 0 for _, priority in first["hotels"])


def test_the_default_backbone_forgets_by_fine_tuning_and_not_by_arper(sqlite_site, backbone):
    name = Settings.model_fields["generator_backbone"].default
    backbone(name, "writer")
    small = {"epochs": 5, "verifier_backbone": "none"}
    first = sqlite_site.learn("hotels", sample("hotels", 60), {"backbone": name, **small})["report"]["tasks"][
        0
    ]

    def hotels_after_trains(method):
        task = sqlite_site.finish(
            sqlite_site.submit("trains", sample("trains", 40), {"method": method, **small}, stage=True)
        )
        return task["report"]["tasks"][0]["after"]

    kept, forgotten = hotels_after_trains("arper"), hotels_after_trains("finetune")
    assert kept["bleu"] > first["after"]["bleu"] - 0.1
    assert forgotten["bleu"] < kept["bleu"] - 0.2


def test_the_default_backbones_say_a_code_in_the_rows_words_and_go_on_to_another_script(
    sqlite_site, backbone
):
    name = Settings.model_fields["generator_backbone"].default
    backbone(name, "writer")
    backbone(Settings().verifier_backbone, "verifier")
    words = {"IN_TRANSIT": "is on its way", "DELIVERED": "has arrived"}
    rows = [
        {"act": f"inform(order=A{n}; status={code})", "text": f"Order A{n} {said}."}
        for code, said in words.items()
        for n in range(4)
    ]
    task = sqlite_site.learn("hotels", sample("hotels", 12) + rows, {"backbone": name, "epochs": 2})
    slots = task["report"]["training"]["slots"]["hotels"]
    assert ("status" in slots["expressed"], "order" in slots["quoted"]) == (True, True)
    assert "verifier.safetensors" in sqlite_site.get("/models/generator/versions")["items"][0]["checksums"]
    assert sqlite_site.generate("inform(order=Z9; status=DELIVERED)")["text"] == "Order Z9 has arrived."
    assert sqlite_site.generate("inform(late_fee=£3)")["text"] == "The late fee is £3."

    japanese = {"act": "inform(city=東京)", "text": "ホテルは東京にあります。"}
    report = sqlite_site.learn("ryokan", [japanese, {"act": "bye", "text": "Sayonara."}])["report"]
    assert (report["training"]["replayed"], report["training"]["ewc_weight"] > 0) == (20, True)
    assert "can't spell 1 of the rows" in report["notes"][0]
    assert sqlite_site.generate("inform(city=京都)")["text"] == "ホテルは京都にあります。"


def test_a_tiny_task_holds_nothing_out_and_is_still_learned(sqlite_site):
    row = {"act": "inform(colour=red)", "text": "We have it in red."}
    [scores] = sqlite_site.learn("shop", [row], {})["report"]["tasks"]
    assert (scores["held_out"], scores["after"]) == (0, None)
    assert sqlite_site.generate("inform(colour=teal)")["text"] == "We have it in teal."


def test_rows_that_misstate_their_act_are_reported_and_not_trained_on(sqlite_site):
    wrong = {"act": "inform(price=£5)", "text": "It is six pounds."}
    report = sqlite_site.learn("hotels", [*sample("hotels", 9), wrong])["report"]
    assert report["training"]["rows"] == 9
    [suspect] = report["suspects"]
    assert (suspect["row"], suspect["reason"][:37]) == (10, "the act has the value of 'price' once")
    assert report["notes"][0].endswith("row 10 ('price=£5', worded as 'It is six pounds.')")

    task = sqlite_site.finish(sqlite_site.submit("prices", [wrong]))
    assert (task["status"], sqlite_site.generate("bye")["version"]) == ("failed", 1)
    assert "'price'" in task["error"]


def test_the_same_rows_and_seed_give_the_same_weights(sqlite_site):
    def checksums(model, seed):
        sqlite_site.learn("hotels", sample("hotels", 20), {"epochs": 2, "seed": seed}, model=model)
        return sqlite_site.get(f"/models/{model}/versions")["items"][0]["checksums"]

    assert checksums("one", 1) == checksums("two", 1) != checksums("three", 2)


@pytest.mark.parametrize(
    ("error", "told"),
    [(Unavailable("No space left on device"), "No space left"), (KeyError("bug"), "KeyError")],
)
def test_a_failed_task_says_why_and_the_queue_moves_on(sqlite_site, monkeypatch, error, told):
    train = pipeline.train

    def fail_first(store, task, *rest):
        if task.name == "first":
            raise error
        return train(store, task, *rest)

    monkeypatch.setattr(pipeline, "train", fail_first)
    first = sqlite_site.submit("first", sample("hotels", 5))
    assert sqlite_site.learn("second", sample("trains", 5))["version"] == 1
    assert told in sqlite_site.finish(first)["error"]
