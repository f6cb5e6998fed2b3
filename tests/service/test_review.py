"""The review queue: what enters it, how it is bounded and grouped, and every way out of it."""

import json
import threading
from datetime import timedelta

import pytest

from everlearn.core.errors import DatabaseUnavailable
from everlearn.core.settings import Settings
from memory_store import review, schema
from memory_store.artifacts import Artifacts
from memory_store.database import now
from memory_store.store import open_database
from memory_store.transfer import export_all, import_all
from service.runtime.review_writer import ReviewWriter
from service.sweeper import sweep
from tests.harness import Site, eventually, sample

PAINTER, WHO_PAINTED = "Who painted the Mona Lisa?", "Which artist painted the Mona Lisa?"
PASTA, PLANETS = "Give me a recipe for lasagne", "Jupiter has ninety-five moons"
TRAVEL = sample("travel_intents")


def reviewing(settings, **changes):
    return Site(settings.model_copy(update={"review_size": 50} | changes))


@pytest.fixture
def taught(settings, encoder):
    with reviewing(settings) as site:
        site.teach(*TRAVEL)
        yield site


def queue(site, **parameters):
    return {
        one["text"]: one for group in site.get("/review", **parameters)["items"] for one in group["requests"]
    }


def ask(site, *texts, **fields):
    """The ids of the texts, once the last has arrived."""
    site.post("/classify", [{"text": text, **fields} for text in texts])
    eventually(lambda: texts[-1] in queue(site, **fields))
    return [queue(site, **fields).get(text, {}).get("id") for text in texts]


def test_no_request_is_kept_unless_the_queue_is_turned_on(tmp_path, encoder):
    with Site(Settings(data_dir=tmp_path)) as site:
        site.teach(*TRAVEL)
        assert site.classify(PAINTER)["out_of_scope"]
    with Site(Settings(data_dir=tmp_path)) as site:
        assert site.get("/review") == {"items": [], "next": None, "enabled": False}


def test_doubtful_requests_are_counted_and_grouped_and_no_others_are_kept(taught):
    assert "doubt" not in taught.classify(PAINTER.upper(), top_k=1)
    taught.classify(PLANETS, version=0)
    odd = "NUL \0 '); DROP TABLE doubts; -- 東京"
    ask(taught, "Please cancel my room reservation", PLANETS * 100, PAINTER, WHO_PAINTED, odd, PASTA)
    first, *others = taught.get("/review")["items"]
    assert [(one["text"], one["count"]) for one in first["requests"]] == [(PAINTER, 2), (WHO_PAINTED, 1)]
    assert (first["model"], first["count"], first["requests"][0]["out_of_scope"]) == ("classifier", 3, True)
    assert len({one["label"] for one in first["suggestions"]} & {row["label"] for row in TRAVEL}) == 3
    assert [[one["text"] for one in group["requests"]] for group in others] == [[odd], [PASTA]]
    assert queue(taught, model="other") == {}


def test_a_low_score_is_enough_but_a_taught_text_is_never_doubted(tmp_path, encoder):
    with reviewing(Settings(data_dir=tmp_path), review_below=1.0) as site:
        site.teach(*TRAVEL)
        ask(site, TRAVEL[0]["text"], "Please cancel my ticket")
        [request] = queue(site).values()
        assert request["score"] < 1 and not request["out_of_scope"]


def test_replicas_share_one_bounded_queue_from_which_the_stalest_goes(settings, encoder):
    with reviewing(settings, review_size=2) as one, reviewing(settings, review_size=2) as other:
        one.teach(*TRAVEL)
        ask(one, PAINTER, PASTA)
        ask(other, PAINTER, PLANETS)
        assert {text: found["count"] for text, found in queue(one).items()} == {PAINTER: 2, PLANETS: 1}


def test_paging_skips_no_group_while_earlier_ones_are_dismissed(taught):
    ask(taught, PASTA, PAINTER, PAINTER, PLANETS)
    seen, cursor = [], {}
    while cursor is not None:
        page = taught.get("/review", limit=1, **cursor)
        [request] = page["items"][0]["requests"]
        assert taught.post("/review/dismiss", {"ids": [request["id"], 999]}) == {"ids": [request["id"]]}
        seen.append(request["text"])
        cursor = page["next"] and {"cursor": page["next"]}
    assert (seen, queue(taught)) == ([PAINTER, PASTA, PLANETS], {})


def test_a_labelled_request_is_taught_at_once_and_audited_without_its_text(taught):
    *painters, pasta = ask(taught, PAINTER, WHO_PAINTED, PASTA)
    reply = taught.post("/review/label", {"ids": painters, "label": " art "})
    taught.post("/review/dismiss", {"ids": [pasta]})
    assert taught.get(f"/memory/{reply['ids'][0]}")["example"] == {"text": PAINTER, "label": "art"}
    assert (taught.classify(WHO_PAINTED)["label"], queue(taught)) == ("art", {})
    entries = taught.get("/audit", limit=3)["items"]
    assert [(entry["action"], entry["details"]) for entry in entries] == [
        ("dismiss", {"requests": [pasta]}),
        ("teach", {"ids": reply["ids"]}),
        ("label", {"requests": painters, "label": "art"}),
    ]
    assert "any more" in taught.refusal(404, "POST", "/review/label", {"ids": painters, "label": "art"})


def test_a_refused_labelling_loses_nothing(taught):
    taught.teach(*TRAVEL, model="second")
    ids = ask(taught, PAINTER) + ask(taught, PASTA, model="second")
    for body, cause in (
        ({"ids": ids, "label": "art"}, "several models"),
        ({"ids": ids[:1], "label": " "}, "'label' is empty"),
        ({"ids": [2**63], "label": "art"}, "'ids'"),
        ({"ids": [], "label": "art"}, "'ids'"),
    ):
        assert cause in taught.refusal(422, "POST", "/review/label", body)
    assert "cursor" in taught.refusal(422, "GET", "/review?cursor=7")
    assert set(queue(taught)) == {PAINTER, PASTA}


def test_forgetting_teaching_and_deleting_the_model_each_reach_the_queue(taught):
    ask(taught, PAINTER, PASTA, PLANETS)
    taught.post("/memory/forget", {"text": f" {PAINTER.lower()}"})
    taught.teach({"text": PASTA.upper(), "label": "food"})
    assert list(queue(taught)) == [PLANETS]
    taught.http.delete("/models/classifier")
    assert queue(taught) == {}
    assert "Mona" not in json.dumps(taught.get("/audit"))
    for file in taught.settings.data_dir.glob("everlearn.db*"):
        assert b"Mona" not in file.read_bytes() and b"Jupiter" not in file.read_bytes()


def test_deleting_a_row_takes_its_text_out_of_the_queue(taught):
    ask(taught, PAINTER, PASTA)
    taught.submit("art", [{"text": PAINTER.upper(), "label": "art"}], {})
    [row] = taught.get("/memory", q="mona lisa")["items"]
    assert taught.call("DELETE", f"/memory/{row['id']}")["counts"]["review_requests"] == 1
    assert list(queue(taught)) == [PASTA]


@pytest.mark.parametrize("wanted", [{"text": PAINTER}, {"contains": "mona lisa"}])
def test_a_request_that_another_server_has_not_yet_written_does_not_outlive_its_forgetting(
    taught, wanted, monkeypatch
):
    with reviewing(taught.settings) as other:
        with monkeypatch.context() as patch:
            patch.setattr(ReviewWriter, "flush", lambda self: None)
            assert other.classify(PAINTER)["out_of_scope"]
            taught.post("/memory/forget", wanted)
        ask(other, PASTA)
        assert list(queue(other)) == [PASTA]


def test_private_numbers_and_addresses_are_masked_before_they_are_stored(taught):
    typed = "Who painted card {}, or mail zelda@example.org?".format
    taught.post("/classify", [{"text": typed(card)} for card in ("4111 1111 1111 1111", "5500005555555559")])
    ask(taught, PASTA)
    assert {text: one["count"] for text, one in queue(taught).items()} == {
        "Who painted card [card number], or mail [email]?": 2,
        PASTA: 1,
    }
    for file in taught.settings.data_dir.glob("everlearn.db*"):
        assert b"zelda" not in file.read_bytes()
    taught.post("/memory/forget", {"text": typed("4111 1111 1111 1111")})
    assert list(queue(taught)) == [PASTA]


def test_a_request_leaves_once_nobody_has_asked_it_for_the_retention_period(taught, monkeypatch):
    for text, days in ((PAINTER, 31), (PASTA, 29)):
        monkeypatch.setattr(review, "now", lambda days=days: now() - timedelta(days=days))
        ask(taught, text)
    monkeypatch.undo()
    sweep(taught.store, taught.settings)
    assert list(queue(taught)) == [PASTA]


def test_suggestions_follow_a_renamed_label(taught):
    ask(taught, PAINTER)
    best, second, _ = taught.get("/review")["items"][0]["suggestions"]
    taught.call("PATCH", "/models/classifier/labels", {"from": best["label"], "to": second["label"]})
    merged, *others = taught.get("/review")["items"][0]["suggestions"]
    assert merged == {"label": second["label"], "score": pytest.approx(best["score"] + second["score"])}
    assert best["label"] not in [one["label"] for one in others]


def test_the_queue_moves_with_an_export(settings, encoder, tmp_path):
    with reviewing(Settings(data_dir=tmp_path / "old")) as old:
        old.teach(*TRAVEL)
        ask(old, PAINTER, WHO_PAINTED)
        export_all(old.store, tmp_path / "all.tar")
        before = old.get("/review")
    database = open_database(settings)
    import_all(database, Artifacts(settings), tmp_path / "all.tar")
    database.close()
    with reviewing(settings) as new:
        assert new.get("/review") == before
        assert ask(new, PASTA) == [3]


def test_inference_goes_on_while_a_write_hangs_and_after_it_fails(tmp_path, encoder, monkeypatch):
    hanging, released, keep = threading.Event(), threading.Event(), review.keep

    def hang_then_fail(*_):
        monkeypatch.setattr(review, "keep", keep)
        hanging.set()
        released.wait()
        raise DatabaseUnavailable("down")

    with reviewing(Settings(data_dir=tmp_path)) as site:
        site.teach(*TRAVEL)
        monkeypatch.setattr(review, "keep", hang_then_fail)
        site.classify(PAINTER)
        assert hanging.wait(60)
        assert site.classify(PASTA)["out_of_scope"]
        released.set()
        assert list(eventually(lambda: queue(site))) == [PASTA]


def test_inference_goes_on_while_postgresql_is_down(postgres, tmp_path, encoder, caplog):
    settings = Settings(data_dir=tmp_path, database_url=postgres.create_database("review_outage"))
    schema.migrate(database := open_database(settings))
    database.close()
    with reviewing(settings) as site:
        site.teach(*TRAVEL)
        postgres.stop()
        try:
            assert site.classify(PAINTER)["out_of_scope"]
            eventually(lambda: "can't keep requests for review" in caplog.text)
        finally:
            postgres.start()
        ask(site, PASTA)
        assert list(queue(site)) == [PASTA] and "Mona" not in caplog.text
