"""Every uploaded row is learned, and the later row for a text wins."""

import csv
from pathlib import Path

from tests.harness import sample

ROOM = "Could I reserve a double room for the weekend?"
PARAPHRASE = "Could I reserve a double room for this weekend?"


def held_out(site):
    found = [row["example"] for row in site.get("/memory", limit=200)["items"] if row["held_out"]]
    assert len(found) >= 6
    return found


def test_each_stored_text_gets_its_own_label(sqlite_site, encoder):
    with (Path(__file__).parent / "greetings.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    report = sqlite_site.learn("greetings", rows, {})["report"]
    assert held_out(sqlite_site)
    replies = sqlite_site.post("/classify", [{"text": row["text"]} for row in rows])
    assert [reply["label"] for reply in replies] == [row["label"] for row in rows]
    assert report["tasks"][0]["after"]["accuracy"] < 100  # since that fit had not seen the rows


def test_a_held_out_wording_is_served_but_does_not_score_itself(sqlite_site):
    rows = [
        {"act": f"say_{a}{b}", "text": f"Our {a}{b} desk is open."} for a in "abcdefgh" for b in "stuvwxyz"
    ]
    task = sqlite_site.finish(sqlite_site.submit("desk", rows))
    assert task["report"]["tasks"][0]["after"]["served_bleu"] < 0.9
    for example in held_out(sqlite_site):
        assert sqlite_site.generate(example["act"], version=1)["text"] == example["text"]


def test_a_held_out_question_gets_its_answer_but_does_not_score_itself(sqlite_site, reader):
    rows = [
        {
            "question": f"Who is in room {n}?",
            "context": f"Ada Byron is in room {n}.",
            "answers": ["Ada" if n % 2 else "Byron"],
        }
        for n in range(60)
    ]
    assert sqlite_site.learn("rooms", rows, {})["report"]["tasks"][0]["after"]["f1"] < 100
    for example in held_out(sqlite_site):
        assert [sqlite_site.answer(example["question"], example["context"])["answer"]] == example["answers"][
            "text"
        ]


def test_a_later_upload_relabels_a_text_until_it_is_undone(site, encoder):
    site.learn("travel", [*sample("travel_intents"), {"text": ROOM, "label": "book_room"}], {})
    task = site.learn("fixes", [{"text": ROOM.upper(), "label": "weekend_offer"}], {})
    [note] = task["report"]["notes"]
    assert note.endswith("is now 'weekend_offer': the earlier row, with 'book_room', is out of use")
    assert [site.classify(text)["label"] for text in (ROOM, PARAPHRASE)] == ["weekend_offer"] * 2

    site.learn("parcels", sample("parcel_intents"), {})
    [later] = site.get("/memory", label="weekend_offer")["items"]
    site.http.delete(f"/memory/{later['id']}")
    reply = site.classify(ROOM, explain=True)
    assert (reply["label"], reply["neighbours"][0]["example"]["text"]) == ("book_room", ROOM)


def test_a_correction_takes_the_earlier_row_out_of_use_until_it_is_deleted(site, encoder):
    site.learn("travel", sample("travel_intents"), {})
    typo = site.post("/memory", {"examples": [{"text": ROOM, "label": "book_rom"}]})
    assert "'book_rom' is spelled much like 'book_room'" in typo["notes"][0]
    [correction] = site.teach({"text": ROOM, "label": "book_room"})
    reply = site.classify(PARAPHRASE, top_k=9)
    assert (reply["label"], "book_rom" in str(reply["scores"])) == ("book_room", False)
    assert site.get(f"/memory/{typo['ids'][0]}")["replaced_by"] == correction

    site.http.delete(f"/memory/{correction}")
    assert site.classify(ROOM)["label"] == "book_rom"


def test_an_upload_says_when_a_taught_example_overrules_its_row(sqlite_site, encoder):
    [taught] = sqlite_site.teach({"text": ROOM, "label": "weekend_offer"})
    task = sqlite_site.learn("travel", [{"text": ROOM, "label": "book_room"}, *sample("travel_intents")], {})
    assert task["report"]["notes"] == [
        f"row 1 ({ROOM!r}) is not used, since example {taught} was taught 'weekend_offer'"
    ]
    assert sqlite_site.classify(ROOM)["label"] == "weekend_offer"


def marked(entity):
    return {"text": "Pay Anna", "label": "transfer", "entities": [{"entity": entity, "start": 4, "end": 8}]}


def test_a_corrected_label_keeps_the_entities_of_the_row_that_was_in_use(sqlite_site, encoder):
    def entities():
        return [one["entity"] for one in sqlite_site.classify("Pay Anna")["entities"]]

    for entity in ("payee", "city", "payee"):  # the last is the first row again, with its lower id
        sqlite_site.learn("payments", [marked(entity)], {})
    assert entities() == ["payee"]
    sqlite_site.teach({"text": "Pay Anna", "label": "pay"})
    assert entities() == ["payee"]


def test_a_corrected_label_keeps_no_replaced_entity_in_training(sqlite_site, encoder):
    greeting = {"text": "Hello", "label": "greet"}
    sqlite_site.learn("payments", [marked("city"), greeting], {})
    sqlite_site.teach({"text": "Pay Anna", "label": "pay"})
    for rows, learned in (([marked("payee"), greeting], ["payee"]), ([greeting], [])):
        task = sqlite_site.finish(sqlite_site.submit("payments", rows, {}, mode="replace"))
        assert list(task["report"]["training"]["entities"]) == learned


def test_a_label_in_another_case_is_noted(sqlite_site, encoder):
    sqlite_site.learn("travel", sample("travel_intents"), {})
    report = sqlite_site.learn("more", [{"text": ROOM, "label": "Book_Room"}], {})["report"]
    assert report["twin_labels"] == [["Book_Room", "book_room"]]
    assert "'Book_Room' is spelled much like 'book_room'" in report["notes"][0]


def test_promoting_a_descendant_of_a_rolled_back_version_needs_force(sqlite_site, encoder):
    site = sqlite_site
    site.learn("travel", sample("travel_intents"), {})
    site.learn("bad", [{"text": ROOM, "label": "weekend_offer"}], {})
    site.learn("parcels", sample("parcel_intents"), {})
    for _ in range(2):
        site.post("/models/classifier/rollback")
    path = "/models/classifier/versions/3/promote"
    assert "brings back the rolled-back rows of 'bad'" in site.refusal(409, "POST", path)
    assert site.post(path, {"force": True})["live_version"] == 3
