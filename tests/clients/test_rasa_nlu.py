"""Requests in the shape that Rasa 3.6.21 sends. `examples/rasa_bot/converse.py` runs Rasa itself."""

import json

import pytest

from everlearn import Client
from tests.clients.conftest import BOT, USER_KEY, Door

URL = "/rasa/hotel-bot/model/parse"
JOURNEY = "  🙂 from Orléans to NYC"


@pytest.fixture(scope="module")
def hotel_bot(admin, open_url, encoder):
    admin.learn(BOT / "data" / "nlu.yml", model="hotel-bot")
    with Client(open_url) as other:
        assert other.model("hotel-bot").serving_version == 1


def posted(door, text, path=URL, **fields):
    body = {"token": door.key, "text": text, "message_id": "guest"} | fields
    return Door(door.url, None).post(path, content=json.dumps(body))


def parse(door, text, path=URL):
    response = posted(door, text, path)
    assert response.status_code == 200, response.text
    reply = response.json()
    assert reply["text"] == text and reply["intent"] == reply["intent_ranking"][0]
    return reply


def test_the_default_classifier_gives_the_intent_and_the_ranking(door, admin, classifier):
    reply, native = (
        parse(door, "My package is broken", "/rasa/model/parse"),
        admin.classify("My package is broken"),
    )
    assert reply["intent_ranking"] == [
        {"name": one.label, "confidence": pytest.approx(one.score, abs=1e-4)} for one in native.scores
    ]
    assert reply.keys() == {"text", "intent", "intent_ranking", "entities"}


def test_an_uploaded_bot_gives_its_entities_and_synonyms(locked, hotel_bot):
    reply = parse(locked, "🙂 find me a room downtown")
    [entity] = reply["entities"]
    assert 0 < entity.pop("confidence_entity") <= 1
    assert entity == {"entity": "area", "value": "centre", "start": 17, "end": 25}
    assert reply["intent"]["name"] == "find_hotel"


def test_a_role_is_given_apart_from_its_entity(locked, admin, encoder):
    spans = [
        {"entity": "city:from", "start": 9, "end": 16},
        {"entity": "city:to", "start": 20, "end": 23, "value": "New York"},
    ]
    admin.teach([{"text": JOURNEY, "label": "fly", "entities": spans}], model="journeys")
    entities = parse(locked, JOURNEY, "/rasa/journeys/model/parse")["entities"]
    assert [
        (one["entity"], one["role"], one["value"], JOURNEY[one["start"] : one["end"]]) for one in entities
    ] == [
        ("city", "from", "Orléans", "Orléans"),
        ("city", "to", "New York", "NYC"),
    ]


@pytest.mark.parametrize("text", ["tell me a joke", "Who composed the Goldberg Variations in 1741?", "", " "])
def test_what_is_out_of_scope_or_blank_is_the_fallback(locked, hotel_bot, text):
    reply = parse(locked, text)
    assert reply["intent"]["name"] == "nlu_fallback"
    assert (len(reply["intent_ranking"]) > 1) == bool(text.strip())


def test_a_retrieval_intent_selects_its_response(locked, admin, hotel_bot):
    reply = parse(locked, "can I bring my dog along?")
    scores = {
        one.label: one.score for one in admin.classify(reply["text"], model="hotel-bot", top_k=20).scores
    }
    total = scores["faq/pets"] + scores["faq/check_in"]
    assert reply["intent"] == {"name": "faq", "confidence": pytest.approx(total, abs=1e-4)}
    assert reply["response_selector"]["all_retrieval_intents"] == ["faq"]
    assert reply["response_selector"]["faq"]["response"]["utter_action"] == "utter_faq/pets"


@pytest.mark.parametrize(
    ("text", "intent", "confidence", "entities"),
    [
        ("/restart", "restart", 1, []),
        (
            ' /book@0.5{"n": 2, "area": ["north", "Île"]}',
            "book",
            0.5,
            [("n", 2), ("area", "north"), ("area", "Île")],
        ),
        ('/book{"parking": false, "hotel": null}', "book", 1, [("parking", False), ("hotel", None)]),
        ("/book@7{area: north}", "book", 1, []),
        ("/faq/pets", "faq", 1, []),
    ],
)
def test_a_buttons_payload_needs_no_model(locked, text, intent, confidence, entities):
    reply = parse(locked, text, "/rasa/nobody/model/parse")
    assert reply["intent"] == {"name": intent, "confidence": confidence}
    assert [(one["entity"], one["value"]) for one in reply["entities"]] == entities


def test_a_sentence_that_starts_with_a_slash_is_classified(locked, hotel_bot):
    assert parse(locked, "/is there parking?")["intent"]["name"] == "ask_parking"


def test_the_key_may_be_in_the_body_the_url_or_the_header(locked):
    keyless = Door(locked.url, None)
    assert locked.post(URL, json={"text": "/hi"}).status_code == 200
    assert keyless.post(URL, params={"token": USER_KEY}, json={"text": "/hi"}).status_code == 200
    assert posted(locked, "/hi", message_id="x" * 500_000).status_code == 200
    body = json.dumps({"token": USER_KEY, "text": "/hi"}).encode()
    assert keyless.post(URL, content=(body[at : at + 3] for at in range(0, len(body), 3))).status_code == 200

    for token in (None, "", "wrong", 5, "\ud83d"):
        assert posted(locked, f'"token": "{USER_KEY}"', token=token).status_code == 401
    assert "`token` under `nlu`" in posted(keyless, "/hi").json()["detail"]
    assert posted(locked, "hi", "/classify").status_code == 401


def test_a_fault_is_an_error_that_rasa_logs(locked, generator):
    for path, text, status, cause in [
        (URL, None, 422, "'text' is missing"),
        ("/rasa/nobody/model/parse", "hi", 404, "nobody"),
        ("/rasa/generator/model/parse", "hi", 422, "generation"),
    ]:
        response = posted(locked, text, path)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)
