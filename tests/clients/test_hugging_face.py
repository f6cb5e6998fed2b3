import asyncio

import pytest
from huggingface_hub import AsyncInferenceClient, InferenceClient
from huggingface_hub.errors import HfHubHTTPError

from tests.clients.conftest import PASSAGE

WHEN, UNANSWERABLE = "When was the program written?", "What does breakfast cost?"


def connect(door, model, kind=InferenceClient):
    """Always with a token, or the client would send the one that is saved on this machine."""
    return kind(f"{door.url}/hf/{model}", token=door.key or "unused")


def test_text_classification_gives_every_label_or_the_best(door, admin, classifier):
    client, text = connect(door, "classifier"), "My package is broken"
    found = client.text_classification(text, function_to_apply="softmax")
    native = admin.classify(text, top_k=100).scores
    assert [one.label for one in found] == [one.label for one in native] and len(found) == len(classifier)
    assert [one.score for one in found] == pytest.approx([one.score for one in native], abs=1e-4)
    assert [one.label for one in client.text_classification(text, top_k=1)] == ["damaged_parcel"]


def test_question_answering_gives_one_span_or_several(door, reader):
    client = connect(door, "reader")
    best = client.question_answering(WHEN, PASSAGE, doc_stride=64, max_seq_len=256, align_to_words=True)
    assert PASSAGE[best.start : best.end] == best.answer == "1843"
    several = client.question_answering(WHEN, PASSAGE, top_k=3)
    assert several[0].answer == "1843" and len({(one.start, one.end) for one in several}) == 3
    assert client.question_answering("Who wrote it?", PASSAGE).answer == "Ada Lovelace"
    assert len(client.question_answering("Who wrote it?", PASSAGE, max_answer_len=1).answer.split()) <= 1


def test_no_answer_is_given_when_asked_for_or_taught(locked, admin, reader):
    client = connect(locked, "reader")
    assert client.question_answering(UNANSWERABLE, PASSAGE).answer
    nothing = client.question_answering(UNANSWERABLE, PASSAGE, handle_impossible_answer=True)
    assert (nothing.answer, nothing.start, nothing.end) == ("", 0, 0) and nothing.score > 0.5

    row = {"question": WHEN, "context": PASSAGE, "answers": {"text": [], "answer_start": []}}
    admin.teach([row], model="corrected")
    assert connect(locked, "corrected").question_answering(WHEN, PASSAGE).answer == ""


def test_the_async_client_works_too(locked, classifier):
    async def ask():
        async with connect(locked, "classifier", AsyncInferenceClient) as client:
            return await client.text_classification("Where is my parcel?")

    assert asyncio.run(ask())[0].label == "track_parcel"


def test_a_list_of_inputs_gets_a_list_of_replies(locked, classifier, reader):
    body = {"inputs": ["My package is broken", "Where is my parcel?"], "options": {"wait_for_model": True}}
    replies = locked.post("/hf/classifier", json=body).json()
    assert [scores[0]["label"] for scores in replies] == ["damaged_parcel", "track_parcel"]
    [reply] = locked.post("/hf/reader", json={"inputs": [{"question": WHEN, "context": PASSAGE}]}).json()
    assert reply.keys() == {"answer", "score", "start", "end"}


def test_the_client_shows_the_cause_of_a_refusal(locked, classifier, reader):
    stranger = InferenceClient(f"{locked.url}/hf/classifier", token="wrong")
    for cause, ask in [
        ("not one of this server's", lambda: stranger.text_classification("Hi")),
        ("unknown model 'clasifier'", lambda: connect(locked, "clasifier").text_classification("Hi")),
        ("is a qa model", lambda: connect(locked, "reader").text_classification("Hi")),
        ("is a generation model", lambda: connect(locked, "generator").text_classification("Hi")),
        ("is a classification model", lambda: connect(locked, "classifier").question_answering("Who?", "I")),
        (
            "softmax",
            lambda: connect(locked, "classifier").text_classification("Hi", function_to_apply="none"),
        ),
        ("MAX_SPANS", lambda: connect(locked, "reader").question_answering(WHEN, PASSAGE, top_k=21)),
    ]:
        with pytest.raises(HfHubHTTPError) as caught:
            ask()
        assert cause in caught.value.server_message


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 422, "'inputs' is missing"),
        ({"inputs": "Hi", "parameters": {"topk": 1}}, 422, "did you mean 'top_k'"),
        ({"inputs": "Hi", "parameters": {"adaptation": "full"}}, 403, "admin key"),
        ({"inputs": "Hi", "parameters": {"version": 9}}, 404, "no version 9"),
        ({"inputs": ["Hi", ""]}, 422, "index 1"),
        ({"inputs": ["Hi"] * 257}, 413, "MAX_BATCH"),
        ({"inputs": "a" * 200_001}, 422, "MAX_TEXT_CHARS"),
    ],
)
def test_the_limits_and_permissions_are_those_of_the_native_routes(locked, classifier, body, status, cause):
    response = locked.post("/hf/classifier", json=body)
    assert response.status_code == status and cause in response.json()["error"]
