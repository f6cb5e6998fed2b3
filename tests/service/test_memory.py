import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from learner import pipeline
from tests.harness import Site, eventually, sample

TRAVEL, PARCELS = sample("travel_intents"), sample("parcel_intents")
HUMAN = ["I want to speak to a human", "Put me through to an agent", "Can I talk to someone?"]


def labelled(label, *texts):
    return [{"text": text, "label": label} for text in texts]


def neighbours(site, text, **fields):
    return {near["id"]: near["example"] for near in site.classify(text, explain=True, **fields)["neighbours"]}


@pytest.fixture
def travel(site, encoder):
    site.learn("travel", TRAVEL, {})
    return site


def test_three_examples_make_a_classifier_with_no_training(site, encoder):
    ids = site.teach(*labelled("greet", "Hello", "Good morning"), *labelled("fare", "How much is a ticket?"))
    reply = site.classify("What does a ticket cost?", explain=True)
    assert (reply["label"], reply["version"], reply["memory_revision"]) == ("fare", 0, 1)
    assert sorted(near["id"] for near in reply["neighbours"]) == ids
    for example_id in ids:
        site.call("DELETE", f"/memory/{example_id}")
    assert "no labels" in site.refusal(409, "POST", "/classify", {"text": "Hello"})


def test_a_taught_text_gets_its_label_though_all_its_neighbours_disagree(sqlite_site, encoder):
    site, crowd = sqlite_site, labelled("book_room", *(f"Book a room for {n} nights" for n in range(40)))
    site.learn("rooms", crowd + PARCELS, {})
    first, second = site.teach(
        *labelled("long_stay", crowd[30]["text"]), *labelled("track_parcel", crowd[30]["text"])
    )
    for adaptation in ("none", "head"):
        assert site.classify("book a room  for 30 NIGHTS", adaptation=adaptation)["label"] == "track_parcel"
    site.call("DELETE", f"/memory/{second}")
    assert site.classify(crowd[30]["text"])["label"] == "long_stay"
    site.call("DELETE", f"/memory/{first}")
    assert site.classify(crowd[30]["text"])["label"] == "book_room"


def test_three_examples_of_a_new_label_win_their_paraphrases_and_no_more(travel):
    travel.teach(*labelled("human", *HUMAN))
    for text in ("Let me talk to a real person", "I'd like to speak to an agent"):
        reply = travel.classify(text)
        assert (reply["label"], reply["out_of_scope"]) == ("human", False)
    assert travel.classify("Any rooms left for Thursday?")["label"] == "book_room"
    assert "human" in travel.get("/models/classifier")["labels"]


def test_rollback_keeps_taught_examples_taught_and_deleted_ones_deleted(travel):
    travel.learn("parcels", PARCELS, {})
    travel.teach(*labelled("human", *HUMAN))
    [deleted] = travel.post("/memory/forget", {"text": TRAVEL[0]["text"].upper()})["ids"]
    assert deleted not in neighbours(travel, TRAVEL[0]["text"], version=1)
    assert "track_parcel" not in travel.post("/models/classifier/rollback")["labels"]

    near = neighbours(travel, TRAVEL[0]["text"])
    assert deleted not in near
    assert all(travel.get(f"/memory/{id}")["example"] == example for id, example in near.items())
    assert travel.classify("Let me talk to a real person")["label"] == "human"
    assert travel.learn("parcels", PARCELS, {})["report"]["training"]["memory"] == 40 - 1 + 3 + 10


def test_a_row_deleted_during_training_does_not_come_back(travel, monkeypatch):
    train = pipeline.train

    def train_then_forget(*arguments):
        candidate = train(*arguments)
        travel.post("/memory/forget", {"text": PARCELS[0]["text"]})
        return candidate

    monkeypatch.setattr(pipeline, "train", train_then_forget)
    travel.learn("parcels", PARCELS, {})
    near = neighbours(travel, PARCELS[0]["text"]).values()
    assert (PARCELS[0] in near, PARCELS[1] in near) == (False, True)


def test_a_forgotten_text_is_in_no_file(sqlite_site, encoder):
    def files_with_it():
        files = (path for path in sqlite_site.settings.data_dir.rglob("*") if path.is_file())
        return [path.name for path in files if b"quillfeather" in path.read_bytes().lower()]

    secret = "I am Zelda Quillfeather"
    sqlite_site.learn("parcels", [*PARCELS, *labelled("a", secret), *labelled("b", secret)], {})
    assert files_with_it()
    assert len(sqlite_site.post("/memory/forget", {"text": secret})["ids"]) == 2
    assert files_with_it() == []


def test_a_retired_domains_labels_go_at_once(travel):
    travel.learn("parcels", PARCELS, {})
    travel.call("DELETE", "/models/classifier/domains/travel")
    assert {entry["label"] for entry in travel.classify("Book a room")["scores"]} == {
        "track_parcel",
        "damaged_parcel",
    }


def test_searches_during_writes_see_one_moment_each(travel):
    done = threading.Event()

    def search():
        revisions = []
        while not done.is_set():
            reply = travel.classify("Is this note 3?", explain=True, top_k=9)
            has_note = any(near["example"]["label"] == "note" for near in reply["neighbours"])
            assert has_note == (len(reply["scores"]) == 5) == (reply["memory_revision"] % 2 == 1)
            revisions.append(reply["memory_revision"])
        return revisions

    with ThreadPoolExecutor(2) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            for number in range(8):
                travel.call(
                    "DELETE", f"/memory/{travel.teach(*labelled('note', f'Is this note {number}?'))[0]}"
                )
        finally:
            done.set()
        assert all(len(set(search.result())) > 1 for search in searches)


def test_another_server_follows_the_memory(travel):
    with Site(travel.settings) as other:
        assert other.classify(HUMAN[0])["label"] != "human"
        travel.teach(*labelled("human", HUMAN[0]))
        assert eventually(lambda: other.classify(HUMAN[0])["label"] == "human")


def test_the_memory_is_paged_and_searched(travel):
    def texts(**search):
        return [item["example"]["text"] for item in travel.get("/memory", **search)["items"]]

    ids = travel.teach(*labelled("007", "100% Größe_A", "100% Größe_A"), TRAVEL[0])
    assert ids == [41, 41, 1]
    assert texts(q="% GRÖSSE_") == texts(label="007") == texts(q="%") == ["100% Größe_A"]
    assert (len(texts(taught=True)), texts(model="other"), texts(label="\0")) == (2, [], [])
    first = travel.get("/memory", limit=30)
    rest = travel.get("/memory", cursor=first["next"])
    assert [item["id"] for item in first["items"] + rest["items"]] == list(range(41, 0, -1))
    assert (rest["items"][-1]["tasks"], rest["items"][-1]["taught"]) == (["travel"], True)
    assert "no example 99" in travel.refusal(404, "DELETE", "/memory/99")


def test_one_bad_example_stores_none(sqlite_site):
    body = {"examples": [PARCELS[0], {"text": "no label"}]}
    assert "row 2: 'label' is missing" in sqlite_site.refusal(422, "POST", "/memory", body)
    assert sqlite_site.get("/memory")["items"] == []


def test_a_taught_wording_serves_its_shape_until_it_is_deleted(site):
    [pin] = site.teach(
        {"act": "inform(name=Alder; price=£5)", "domain": "hotels", "text": "£5 buys a night at Alder!"}
    )
    reply = site.generate("inform(price=£72; name=The Heron)")
    assert (reply["text"], reply["source"]) == ("£72 buys a night at The Heron!", "memory")
    assert site.generate("inform(price=£72; name=Heron)", domain="spas")["source"] == "plain"
    site.call("DELETE", f"/memory/{pin}")
    assert site.generate("inform(price=£72; name=The Heron)")["source"] == "plain"


@pytest.mark.parametrize(
    ("text", "reason"), [("Alder is cheap.", "'price'"), ("Alder is £5, or £9 for two.", "number 9")]
)
def test_a_wording_that_misstates_its_act_is_refused(sqlite_site, text, reason):
    body = {"examples": [{"act": "inform(name=Alder; price=£5)", "text": text}]}
    assert reason in sqlite_site.refusal(422, "POST", "/memory", body)
