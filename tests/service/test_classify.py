from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from everlearn.core.settings import Settings
from everlearn.nn.encoder import Encoder
from tests.harness import Site, sample

TEXT = "Any rooms left for Thursday?"


@pytest.fixture(scope="module")
def travel(tmp_path_factory, encoder):
    with Site(Settings(data_dir=tmp_path_factory.mktemp("travel"))) as site:
        site.learn("travel", sample("travel_intents"), {"adaptation_steps": 3, "neighbours": 8})
        yield site


def test_with_no_labels_the_reply_says_how_to_teach(sqlite_site):
    assert "POST /tasks" in sqlite_site.refusal(409, "POST", "/classify", {"text": "hello"})


def test_a_reply_ranks_the_labels(travel):
    reply = travel.classify(TEXT, top_k=1000)
    scores = [entry["score"] for entry in reply["scores"]]
    assert (reply["label"], reply["score"], reply["out_of_scope"]) == ("book_room", scores[0], False)
    assert (len(scores), sum(scores), scores) == (4, pytest.approx(1), sorted(scores, reverse=True))
    assert len(travel.classify(TEXT, top_k=2)["scores"]) == 2
    assert "neighbours" not in reply


def test_text_far_from_all_that_is_known_is_out_of_scope(travel):
    assert travel.classify("Photosynthesis turns light into chemical energy")["out_of_scope"]


def test_explain_gives_the_stored_neighbours_nearest_first(travel):
    row = sample("travel_intents")[3]
    neighbours = travel.classify(row["text"], explain=True)["neighbours"]
    distances = [neighbour["distance"] for neighbour in neighbours]
    assert (len(neighbours), distances, distances[0]) == (8, sorted(distances), pytest.approx(0, abs=0.01))
    assert neighbours[0]["example"] == travel.get(f"/memory/{neighbours[0]['id']}")["example"] == row


def test_concurrent_adaptation_never_touches_the_shared_weights(travel):
    classifier = travel.app.state.services.registry.live("classifier").runtime._network
    shared = [*classifier.encoder.pretrained.network.parameters(), classifier.head.weight]
    copies = [weights.clone() for weights in shared]
    requests = [
        {"text": text, "adaptation": mode}
        for text in (TEXT, "What's the fare?")
        for mode in ("none", "head", "full")
    ]
    alone = [travel.post("/classify", request)["score"] for request in requests]
    with ThreadPoolExecutor(6) as pool:
        together = [
            reply["score"] for reply in pool.map(lambda request: travel.post("/classify", request), requests)
        ]

    assert len(set(alone)) == 6  # each mode really does something else
    assert together == pytest.approx(alone, abs=1e-3)
    assert all(map(torch.equal, shared, copies))


def test_a_restart_gives_the_same_scores_and_encodes_no_stored_row(travel, monkeypatch):
    before, texts, encode = travel.classify(TEXT, explain=True), [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, batch: texts.extend(batch) or encode(self, batch))
    with Site(travel.settings) as restarted:
        assert restarted.classify(TEXT, explain=True) == before
    assert texts == ["Warm up.", TEXT]


@pytest.mark.parametrize("text", ["\0", "🙂", "x" * 200_000, "\u200b"], ids=len)
def test_any_text_gets_a_label(travel, text):
    assert 0 < travel.classify(text)["score"] <= 1


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/classify", {"text": " "}, "'text' is empty"),
        ("/classify", {"text": "x" * 200_001}, "EVERLEARN_MAX_TEXT_CHARS"),
        ("/classify", {"text": "x", "top_k": 1001}, "EVERLEARN_MAX_LABELS"),
        ("/classify", {"text": "x", "adaptation": "some"}, "'none', 'head' or 'full'"),
        ("/generate", {"act": "bye", "model": "classifier"}, "is a classification model"),
        (
            "/tasks",
            {"name": "x", "examples": sample("travel_intents"), "options": {"neighbours": 2049}},
            "2048",
        ),
    ],
)
def test_a_bad_request_is_refused_with_the_cause(travel, path, body, cause):
    assert cause in travel.refusal(422, "POST", path, body)


def test_a_model_takes_only_rows_of_its_kind(travel):
    body = {"name": "hotels", "model": "classifier", "examples": sample("hotels", 3)}
    assert "classification model" in travel.refusal(409, "POST", "/tasks", body)


def test_a_reply_says_if_only_the_ends_of_the_text_were_read(travel):
    assert [travel.classify(TEXT * times)["truncated"] for times in (5, 100)] == [False, True]
