import random

import pytest
from transformers import AutoModel, AutoTokenizer

from benchmarks.running import read_rows
from everlearn.core.settings import Settings
from memory_store.tables import vectors
from tests.harness import Site, sample

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
FILLERS = ["table", "river", "window", "paper", "cloud", "engine", "garden", "bottle", "market", "silver"]
TRAVEL, PARCELS = sample("travel_intents"), sample("parcel_intents")


def test_ten_rows_of_two_new_labels_leave_the_old_labels_their_accuracy(sqlite_site, encoder, public_data):
    rows = read_rows(public_data / "classification" / "clinc150" / "train.jsonl.gz")
    labels = sorted({row["label"] for row in rows})[::15]
    first = sqlite_site.learn("old", [row for row in rows if row["label"] in labels[:6]], {})["report"]
    new = {label: [row for row in rows if row["label"] == label] for label in labels[6:8]}
    second = sqlite_site.learn("new", [row for group in new.values() for row in group[:5]], {})["report"]

    old = second["tasks"][0]
    assert (
        old["after"]["accuracy"] >= old["before"]["accuracy"] == first["tasks"][0]["after"]["accuracy"] > 95
    )
    assert old["after"]["accuracy"] >= old["after"]["unadapted_accuracy"]
    assert first["training"]["tuned_labels"] == []
    unseen = [row for group in new.values() for row in group[5:25]]
    replies = sqlite_site.post("/classify", [{"text": row["text"]} for row in unseen])
    assert sum(reply["label"] == row["label"] for reply, row in zip(replies, unseen, strict=True)) >= 32
    assert sqlite_site.classify("Who painted the ceiling of the Sistine Chapel?")["out_of_scope"]


def test_labels_that_frozen_features_cannot_tell_apart_get_tuned_layers(sqlite_site, backbone):
    backbone(SMALL)
    # A label that needs two words at once is hard for a linear head on the mean of the words.
    draws, rows = random.Random(0), []
    for number in range(1_500):
        colour, animal = draws.randrange(2), draws.randrange(2)
        filler = " ".join(draws.sample(FILLERS, 4))
        text = f"{('red', 'blue')[colour]} {filler} {number} {('cat', 'dog')[animal]}"
        rows.append({"text": text, "label": ("even", "odd")[colour ^ animal]})
    options = {"backbone": SMALL, "adaptation_steps": 8, "neighbours": 8}
    frozen = sqlite_site.learn("pairs", rows, options | {"tune_below": 0})["report"]
    sqlite_site.post("/models/classifier/rollback")
    tuned = sqlite_site.learn("pairs", rows, options | {"tune_below": 101})["report"]
    assert (frozen["training"]["tuned_labels"], sorted(tuned["training"]["tuned_labels"])) == (
        [],
        ["even", "odd"],
    )
    assert tuned["tasks"][0]["after"]["accuracy"] > max(frozen["tasks"][0]["after"]["accuracy"], 95)

    text = "red river cloud market table {} dog"
    for adaptation in ("none", "head", "full"):
        assert sqlite_site.classify(text.format(0), adaptation=adaptation)["label"] == "odd"
    sqlite_site.teach(*({"text": text.format(number), "label": "even"} for number in (1, 2, 3)))
    before, after = (sqlite_site.classify(text.format(4), adaptation=mode) for mode in ("none", "head"))
    assert (before["label"], after["label"]) == ("odd", "even")

    later = sqlite_site.learn("parcels", PARCELS, {})["report"]
    assert later["training"]["tuned_labels"] == tuned["training"]["tuned_labels"]
    assert later["tasks"][0]["after"]["accuracy"] > 95


def test_the_published_method_trains_the_encoder_and_keeps_the_keys(sqlite_site, backbone):
    backbone(SMALL)
    options = {"backbone": SMALL, "method": "mbpa", "batch_size": 4, "replay_interval": 4}
    sqlite_site.learn("travel", TRAVEL, options)
    assert sqlite_site.learn("parcels", PARCELS, {})["report"]["training"]["method"] == "mbpa"
    first, second = (
        version["checksums"] for version in sqlite_site.get("/models/classifier/versions")["items"]
    )
    assert first["keys.safetensors"] == second["keys.safetensors"]
    assert first["encoder.safetensors"] != second["encoder.safetensors"]
    labels = [
        sqlite_site.classify(text)["label"] for text in ("Cancel my hotel booking", "Where is my package?")
    ]
    assert labels == ["cancel_booking", "track_parcel"]

    sqlite_site.learn("parcels", PARCELS[:2], {})
    with sqlite_site.store.database.read() as connection:
        cached = {row.encoder.rpartition(":")[2] for row in connection.execute(vectors.select())}
    assert (first["encoder.safetensors"] in cached, second["encoder.safetensors"] in cached) == (False, True)


def test_a_multilingual_encoder_carries_labels_across_languages(sqlite_site, backbone):
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    backbone(name)
    sqlite_site.learn("travel", TRAVEL, {"backbone": name})
    texts = ["Wann fährt der nächste Zug?", "予約をキャンセルしたいです", "¿Cuánto cuesta el billete?"]
    assert [sqlite_site.classify(text)["label"] for text in texts] == [
        "train_times",
        "cancel_booking",
        "ticket_price",
    ]


@pytest.fixture
def folder_site(tmp_path):
    with Site(Settings(data_dir=tmp_path, allowed_backbones=f"{tmp_path}/*")) as site:
        yield site


def test_a_folder_can_be_the_backbone_and_is_not_needed_again(folder_site, backbone, tmp_path):
    backbone(SMALL)
    folder = tmp_path / "encoder"
    for loader in (AutoModel, AutoTokenizer):
        loader.from_pretrained(SMALL, local_files_only=True).save_pretrained(folder)
    folder_site.learn("travel", TRAVEL, {"backbone": str(folder)})
    folder.rename(tmp_path / "gone")
    with Site(folder_site.settings) as restarted:
        restarted.learn("parcels", PARCELS, {})
        assert restarted.classify("Where is my package?")["label"] == "track_parcel"
        other = {"name": "more", "examples": TRAVEL, "options": {"backbone": SMALL}}
        assert "retrain" in restarted.refusal(409, "POST", "/tasks", other)
        restarted.finish(restarted.post("/models/classifier/retrain", {"options": {"backbone": SMALL}}))
        assert restarted.get("/models/classifier")["backbone"] == SMALL


def test_a_backbone_that_is_not_there_fails_the_task_and_another_can_be_tried(folder_site, encoder, tmp_path):
    (tmp_path / "empty").mkdir()
    task = folder_site.finish(folder_site.submit("parcels", PARCELS, {"backbone": str(tmp_path / "empty")}))
    assert (task["status"], "can't load the backbone" in task["error"]) == ("failed", True)
    assert folder_site.learn("parcels", PARCELS, {})["version"] == 1


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        (PARCELS[:1], "only one label"),
        (
            [*PARCELS, {"text": "where is my PARCEL?", "label": "other"}],
            "row 1 ('Where is my parcel?') is out of use, since the later row 11",
        ),
    ],
)
def test_odd_data_is_accepted_and_the_report_says_what_is_odd(sqlite_site, encoder, rows, note):
    assert note in sqlite_site.learn("parcels", rows, {})["report"]["notes"][-1]
    assert 0 < sqlite_site.classify("Where is my order?")["score"] <= 1


def test_a_reader_learns_where_this_domains_answers_end(sqlite_site, reader):
    def row(number):
        context = f"Order {number} weighs {number % 17 + 2} kg when packed. It ships from the depot."
        answer = f"{number % 17 + 2} kg when packed"
        return {"question": f"What does order {number} weigh?", "context": context, "answers": [answer]}

    foreign = "Who wrote the program?", "Ada Lovelace wrote the program in London, in the summer of 1843."
    unanswerable = "Who paid for the program?", foreign[1]
    before = [sqlite_site.answer(*query) for query in (foreign, unanswerable)]
    [scores] = sqlite_site.learn("orders", [row(number) for number in range(100, 260)], {})["report"]["tasks"]
    assert scores["after"]["f1"] >= scores["after"]["unadapted_f1"] > scores["before"]["f1"] + 10
    unseen = [row(number) for number in range(300, 310)]
    right = [
        sqlite_site.answer(one["question"], one["context"])["answer"] in one["answers"] for one in unseen
    ]
    assert sum(right) >= 5

    after = [sqlite_site.answer(*query) for query in (foreign, unanswerable)]
    assert [reply["no_answer"] for reply in after] == [False, True]
    assert [reply | {"version": 0} for reply in after] == before


def test_a_plain_encoder_is_trained_whole_to_read(sqlite_site, backbone):
    backbone(SMALL)
    rows, options = sample("policies"), {"backbone": SMALL, "batch_size": 1, "learning_rate": 2e-4}
    assert sqlite_site.learn("policies", rows, options)["report"]["training"]["method"] == "mbpa"
    assert sqlite_site.answer(rows[0]["question"], rows[0]["context"])["answers"][0]["answer"]
